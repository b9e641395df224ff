"""What designs cost in firmware, and how fast they run on the host."""

from dspgen.benchmark.measuring import Benchmark, bench
from dspgen.benchmark.pages import as_markdown, check_page, update_page

__all__ = ["Benchmark", "as_markdown", "bench", "check_page", "update_page"]
