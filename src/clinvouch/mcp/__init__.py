"""An MCP server, through which the user's own assistant chooses among the evidence that we retrieve."""
