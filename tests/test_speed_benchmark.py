from benchmarks.speed.features import FEATURES
from tests.cli.reference import commands


def test_the_speed_benchmark_times_every_command():
    timed = {feature.name for feature in FEATURES if feature.command}
    # The two servers are timed by every cold request.
    assert {" ".join(words) for words, _ in commands()} - timed == {"serve", "mcp"}
