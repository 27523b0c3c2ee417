"""Coverage-guided fuzzing of the readers of tables, PLA files, model files and certificates.

    python -m tests.fuzzers.fuzz table --seconds 600

Anything but a result or an `InputError` is a crash, and an input that takes a minute is a hang.
Either ends the run with a status other than 0, and the input is kept for `--replay`.
"""

import argparse
import multiprocessing
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

_HANG_SECONDS = 60
_TARGETS = {name: f"tests.fuzzers.fuzz_{name}" for name in ("table", "pla", "model", "proof")}


def _dictionary(tokens: list[bytes]) -> str:
    """Tokens in the notation of libFuzzer."""
    return "".join('"' + "".join(f"\\x{byte:02x}" for byte in token) + '"\n' for token in tokens)


def _fuzz(arguments: argparse.Namespace, folder: Path) -> None:
    import atheris

    import_module("pandas")  # outside the slow import hook
    with atheris.instrument_imports(include=["minmodel"]):
        target = import_module(_TARGETS[arguments.target])
    corpus, dictionary = folder / "corpus", folder / "dictionary"
    corpus.mkdir()
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    dictionary.write_text(_dictionary(target.TOKENS))
    flags = {
        "dict": dictionary,
        "max_len": target.MAX_LENGTH,
        "max_total_time": arguments.seconds,
        "seed": arguments.seed,
        "timeout": _HANG_SECONDS,
        "report_slow_units": _HANG_SECONDS,
        "artifact_prefix": arguments.keep / f"{arguments.target}-",
        "print_funcs": 0,
        "print_final_stats": 1,
    }

    def mutate(data: bytes, max_length: int, seed: int) -> bytes:
        return target.mutate(data, seed, lambda part: atheris.Mutate(part, max_length))[:max_length]

    def run(data: bytes) -> None:
        target.check(data)

    words = [sys.argv[0], str(corpus), *(f"-{name}={value}" for name, value in flags.items())]
    atheris.Setup(words, run, custom_mutator=mutate)
    atheris.Fuzz()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("target", choices=_TARGETS)
    add("--seconds", type=int, default=600, help="how long to fuzz (default: 600)")
    add("--seed", type=int, default=0, help="of the mutations (default: a random one)")
    add("--keep", type=Path, default=Path(), metavar="FOLDER", help="where a failing input goes")
    add("--replay", type=Path, metavar="FILE", help="only run one input; needs no atheris")
    return parser


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if arguments.replay:
        is_read = import_module(_TARGETS[arguments.target]).check(arguments.replay.read_bytes())
        print("read" if is_read else "refused")
        return 0
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")
    arguments.keep.mkdir(parents=True, exist_ok=True)
    # libFuzzer never returns: it ends its process, so another has to remove the corpus.
    with TemporaryDirectory() as folder:
        context = multiprocessing.get_context("spawn")
        fuzzer = context.Process(target=_fuzz, args=(arguments, Path(folder)))
        fuzzer.start()
        fuzzer.join()
    return int(fuzzer.exitcode != 0)


if __name__ == "__main__":
    sys.exit(main())
