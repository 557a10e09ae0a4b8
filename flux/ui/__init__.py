"""The front ends: the terminal REPL, piped lines and one headless turn."""
