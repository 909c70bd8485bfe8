"""Kinline beside a minimal Pipecat bot, under the same load: `python -m benchmarks.speed`."""
