//! Measures what confinement adds to the run of a trivial test, and prints it as JSON.
//!
//!     cargo run --release --example confinement [RUNS]

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cargo_agent_tests::exec::{self, Build, BuildCommand, Runner, Scratch, TestRun, Trust};
use cargo_agent_tests::report::Events;
use fs_err as fs;

fn main() -> Result<ExitCode> {
    if let Some(code) = exec::wrapper_main() {
        return Ok(code);
    }
    let runs: usize = std::env::args().nth(1).map_or(Ok(1000), |runs| runs.parse())?;
    ensure!(runs > 0, "the number of runs must be at least 1");

    let folder = tempfile::tempdir()?;
    let root = folder.path();
    let manifest = "[package]\nname = \"trivial\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n";
    fs::write(root.join("Cargo.toml"), manifest)?;
    fs::write(root.join("lib.rs"), "#[test] fn adds() { assert_eq!(1 + 1, 2); }")?;
    let scratch = Scratch::lock(root, &root.join("target"), || {})?;
    let events: Events = Arc::new(drop);
    let built = Build {
        tree: &scratch.tree("cover", &BTreeMap::new())?,
        command: BuildCommand::Test,
        packages: &[],
        targets: &[],
        features: &[],
        rustc_args: &["-Cinstrument-coverage".into()],
        events: &events,
    }
    .run()?;
    ensure!(built.success, "the test does not build: {:?}", built.diagnostics);

    let run = TestRun {
        binary: &built.binaries[0],
        args: &["--exact".into(), "adds".into()],
        env: &[],
        outputs: &["LLVM_PROFILE_FILE"],
        timeout: Duration::from_secs(10),
        trust: Trust::Candidate,
    };
    let runners = [Runner::new(&scratch, false)?, Runner::new(&scratch, true)?];
    let mut times = [Vec::new(), Vec::new()];
    // Taking turns spreads the machine's other load over both.
    for turn in 0..2 * runs {
        let started = Instant::now();
        let ran = runners[turn % 2].run(&run)?;
        times[turn % 2].push(started.elapsed());
        ensure!(ran.exit.success() && ran.violation.is_none(), "the test failed: {ran:?}");
        ensure!(!ran.outputs[0].is_empty(), "the test wrote no profile");
    }
    let [unconfined, confined] = times.map(|mut times| {
        times.sort();
        times[runs / 2].as_secs_f64() * 1000.0
    });
    let report = serde_json::json!({
        "runs": runs,
        "unconfined_median_ms": unconfined,
        "confined_median_ms": confined,
        "overhead_percent": (confined / unconfined - 1.0) * 100.0,
    });
    println!("{report:#}");
    Ok(ExitCode::SUCCESS)
}
