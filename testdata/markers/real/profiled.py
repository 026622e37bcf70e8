"""Prints the calls of each work_ function, as cProfile counts them."""
import cProfile


def work_fibonacci(n: int) -> int:
    return n if n < 2 else work_fibonacci(n - 1) + work_fibonacci(n - 2)


def work_parse(text: str) -> int:
    return int(text)


def work_all() -> None:
    work_fibonacci(14)
    for text in ["1", "two", "3"] * 7:
        try:
            work_parse(text)
        except ValueError:
            pass


profile = cProfile.Profile()
profile.runcall(work_all)
for entry in profile.getstats():
    if not isinstance(entry.code, str):
        print(entry.code.co_name, entry.callcount)
