"""Copies of published crates, and their line coverage as cargo-llvm-cov measures it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOL = os.environ.get("AGENT_TESTS_BINARY", ROOT / "target/release/cargo-agent-tests")
WORK = Path(os.environ.get("AGENT_TESTS_BENCHMARK", Path(tempfile.gettempdir(), "agent-tests-benchmark")))

# A backtrace would slow each failing test of the peers by a tenth of a second.
os.environ["RUST_BACKTRACE"] = "0"

TOKEN = re.compile(
    r"""//.*|/\*(?s:.*?)\*/|b?r(\#*)"(?s:.*?)"\1|"(?:[^"\\]|\\(?s:.))*"|'(?:[^'\\]|\\[^']*)'|\#!?\[|[\[\](){};]"""
)
FOR_TESTS = re.compile(r"\#\[((\w+::)?test|cfg\(test\)|cfg\(all\((.*, )?test\b.*)\]")


def run(folder, *command, check=True, **options):
    """The finished process, with the seconds that it took."""
    started = time.perf_counter()
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True, **options)
    done.seconds = time.perf_counter() - started
    if check and done.returncode:
        raise SystemExit(f"{command} failed in {folder}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done


def tool(folder, *arguments, **options):
    """The JSON document of a command, with the seconds that it took."""
    done = run(folder, TOOL, *arguments, "--format", "json", check=False, **options)
    if done.returncode not in (0, 1):
        raise SystemExit(f"exit {done.returncode} in {folder}:\n{done.stderr[-3000:]}")
    return {**json.loads(done.stdout), "seconds": done.seconds}


def test_spans(text):
    """The range of each item that exists only for tests, with its attributes and doc comments."""
    spans, depth, lead, item_depth, attribute = [], 0, None, None, None
    for token in TOKEN.finditer(text):
        word = token.group()
        if word.startswith(("///", "#[")) and item_depth is None and attribute is None:
            joined = lead is not None and not text[lead[1] : token.start()].strip()
            lead = (lead[0] if joined else token.start(), token.end())
            attribute = (token.start(), depth) if word == "#[" else None
        depth += (word in ("#[", "#![", "[", "(", "{")) - (word in ("]", ")", "}"))
        if attribute and depth == attribute[1]:
            lead = (lead[0], token.end())
            item_depth = depth if FOR_TESTS.fullmatch(text[attribute[0] : token.end()]) else None
            attribute = None
        elif item_depth is not None and depth <= item_depth and word in ("}", ";"):
            spans.append((lead[0], token.end() if depth == item_depth else token.start()))
            item_depth = None
    return spans


def source_files(crate):
    return {*(crate / "src").rglob("*.rs"), *crate.glob("lib.rs")}


def product_files(crate):
    """The source files, less those that only a test module declares."""
    files = source_files(crate)
    for file in sorted(files):
        text = file.read_text()
        folder = file.parent if file.stem in ("lib", "main", "mod") else file.with_suffix("")
        for start, end in test_spans(text):
            if declared := re.search(r"\bmod (\w+);$", text[start:end]):
                files -= {folder / f"{declared[1]}.rs", *(folder / declared[1]).rglob("*.rs")}
    return files


def fetch(spec, keep_tests=False):
    """A fresh copy of NAME@VERSION, as a git repository."""
    crate = WORK / (spec.replace("@", "-") + ("-own" if keep_tests else ""))
    shutil.rmtree(crate, ignore_errors=True)
    WORK.mkdir(parents=True, exist_ok=True)
    run(WORK, "cargo", "info", spec)
    sources = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "registry/src")
    unwanted = [".cargo-ok", "Cargo.lock", "Cargo.toml.orig", "rust-toolchain*"]
    published = next(sources.glob(f"*/{spec.replace('@', '-')}"))
    shutil.copytree(published, crate, ignore=shutil.ignore_patterns(*unwanted), copy_function=shutil.copy)
    if not keep_tests:
        remove_tests(crate)
    (crate / ".gitignore").write_text("/target\n/mutants.out*\n")
    run(crate, "cargo", "fetch")
    commit(crate)
    return crate


def commit(crate):
    run(crate, "git", "init")
    run(crate, "git", "add", "--all")
    run(crate, "git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "commit", "-m", "Start")


def remove_tests(crate):
    for folder in ("tests", "benches", "examples"):
        shutil.rmtree(crate / folder, ignore_errors=True)
    kept = product_files(crate)
    for file in source_files(crate):
        if file not in kept:
            file.unlink()
            continue
        text = file.read_text()
        for start, end in reversed(test_spans(text)):
            text = text[:start] + text[end:]
        file.write_text(text.rstrip() + "\n")
    manifest, skipping, lines = crate / "Cargo.toml", False, []
    for line in manifest.read_text().splitlines(keepends=True):
        if line.startswith("["):
            skipping = "dev-dependencies" in line or line.strip() in ("[[test]]", "[[bench]]", "[[example]]")
        lines += [] if skipping else [line]
    manifest.write_text("".join(lines))


def line_coverage(crate):
    """The percentage of the lines of src/, outside test code, that unit and integration tests run."""
    files, hits, skipped = product_files(crate), [], None
    for line in run(crate, "cargo", "llvm-cov", "--tests", "--lcov").stdout.splitlines():
        if line.startswith("SF:"):
            file, skipped = Path(line[3:]), None
            if file in files:
                text = file.read_text()
                spans = [range(text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 2) for start, end in test_spans(text)]
                skipped = {number for span in spans for number in span}
        elif line.startswith("DA:") and skipped is not None:
            number, count = map(int, line[3:].split(",")[:2])
            hits += [] if number in skipped else [count > 0]
    return round(100 * sum(hits) / len(hits), 1) if hits else None
