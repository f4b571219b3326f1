"""Reading a sentence about a drug into typed values. Labels, claims and questions are all read this way."""
