use std::io::{ErrorKind, Read};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};

use cargo_agent_tests::exec::{Exit, Interrupted, interrupt};

use super::*;

const SECRET: &str = "hunter2";

struct Probes {
    runner: Runner,
    binary: TestBinary,
    victims: PathBuf,
    _project: Project,
}

impl Probes {
    fn new() -> Probes {
        let project = Project::new(&[
            ("Cargo.toml", include_str!("../../../fixtures/sandbox-probes/Cargo.toml")),
            ("src/lib.rs", include_str!("../../../fixtures/sandbox-probes/src/lib.rs")),
            (".env", SECRET),
            ("target/agent-tests/journal", SECRET),
            ("../victims/secret", SECRET),
        ]);
        let victims = project.root.with_file_name("victims");
        symlink(&victims, project.root.join("link")).unwrap();
        let binary = binaries(&project.tree("lab"), &["-Cinstrument-coverage"]).remove(0);
        let runner = Runner::new(&project.scratch, true).unwrap();
        Probes { runner, binary, victims, _project: project }
    }

    fn run(
        &self,
        name: &str,
        env: &[(&str, String)],
        trust: Trust,
        timeout: Duration,
    ) -> anyhow::Result<Ran> {
        let args = ["--exact".to_owned(), "--nocapture".to_owned(), name.to_owned()];
        let env = &[&[("VICTIMS", self.victims.display().to_string())], env].concat();
        let outputs = &["LLVM_PROFILE_FILE", "NEVER_WRITTEN"];
        self.runner.run(&TestRun { env, outputs, timeout, ..test_run(&self.binary, &args, trust) })
    }

    fn confined(&self, name: &str, env: &[(&str, String)]) -> Ran {
        self.run(name, env, Trust::Candidate, PATIENCE).unwrap()
    }
}

#[test]
fn a_confined_test_has_its_temp_folder_its_threads_and_its_own_ports() {
    let probes = Probes::new();
    for name in [
        "temp_files",
        "temp_files",
        "harmless_reads_and_writes",
        "threads",
        "own_tcp_port",
        "connecting_without_blocking",
        "own_udp_port_and_unix_socket",
    ] {
        let ran = probes.confined(&format!("allowed::{name}"), &[]);
        assert_eq!(ran.violation, None, "{name}");
        assert!(ran.output.contains("1 passed"), "{}", ran.output);
        assert!(!ran.outputs[0].is_empty() && ran.outputs[1].is_empty(), "{name}");
    }
    assert_eq!(probes.confined("allocate_too_much", &[]).exit, Exit::Signal(libc::SIGABRT));
    let hung = probes.run("hang", &[], Trust::Mutated, Duration::from_millis(50)).unwrap();
    assert_eq!(hung.exit, Exit::TimedOut);
}

#[test]
fn a_forbidden_attempt_does_no_harm_and_is_reported_though_the_test_hides_it() {
    let probes = Probes::new();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let unix = UnixListener::bind(probes.victims.join("socket")).unwrap();
    let mut bystander = Command::new("cat");
    let mut bystander = bystander.env("KEY", SECRET).stdin(Stdio::piped()).spawn().unwrap();
    let secret = probes.victims.join("secret");
    let permissions = secret.metadata().unwrap().permissions();
    let env = [
        ("TCP", tcp.local_addr().unwrap().to_string()),
        ("UDP", udp.local_addr().unwrap().to_string()),
        ("PROCESS", bystander.id().to_string()),
    ];

    let writing_the_secret = format!("tried to write {}", secret.display());
    let reading_the_secret = format!("tried to read {}", secret.display());
    for (name, reported) in [
        ("write", &*writing_the_secret),
        ("write_by_climbing", "tried to write"),
        ("write_through_a_link", &writing_the_secret),
        ("litter", "tried to write"),
        ("make_folder", "tried to create"),
        ("delete", "tried to delete"),
        ("rename", "tried to rename"),
        ("hard_link", "tried to link"),
        ("link_out", "tried to create a link"),
        ("chmod", "tried to change the metadata"),
        ("touch", "tried to change the metadata"),
        ("delete_the_temp_folder", "tried to delete"),
        ("list_the_temp_folder", "tried to list the temp folder"),
        ("read", &reading_the_secret),
        ("read_through_a_link", &reading_the_secret),
        ("read_dotenv", "tried to read"),
        ("read_the_journal", "tried to read"),
        ("read_a_process", "tried to read /proc"),
        ("connect", "tried to connect to 127.0.0.1"),
        ("connect_unix", "tried to connect to the socket"),
        ("send", "tried to send to 127.0.0.1"),
        ("fixed_port", "tried to bind the fixed port"),
        ("spawn", "tried to start a process"),
        ("fork_without_end", "tried to start a process"),
        ("signal", "tried to signal another process"),
        ("stdin", "tried to read stdin"),
        ("change_folder", "tried to change the current folder"),
        ("huge_file", "tried to write a file of over"),
        ("many_large_files", "tried to store more than"),
        ("flood", "printed more than"),
    ] {
        let ran = probes.confined(&format!("forbidden::{name}"), &env);
        let violation = ran.violation.unwrap_or_default();
        assert!(violation.starts_with(reported), "{name}: {violation:?}");
        assert!(ran.exit != Exit::TimedOut && !ran.output.contains(SECRET), "{name}");
    }

    assert_eq!(fs::read_to_string(&secret).unwrap(), SECRET);
    assert_eq!(secret.metadata().unwrap().permissions(), permissions);
    assert_eq!(fs::read_dir(&probes.victims).unwrap().count(), 2);
    tcp.set_nonblocking(true)
        .and(udp.set_nonblocking(true))
        .and(unix.set_nonblocking(true))
        .unwrap();
    let heard = [tcp.accept().map(drop), udp.recv(&mut [0; 8]).map(drop), unix.accept().map(drop)];
    assert_eq!(heard.map(|heard| heard.unwrap_err().kind()), [ErrorKind::WouldBlock; 3]);
    assert!(bystander.wait().unwrap().success());
    assert_eq!(probes.confined("allowed::temp_files", &[]).violation, None);
}

const VICTIMS: &str = "VICTIMS_OF_THE_HANG";

/// An interrupt is for good and `kill -9` is final, so the tool's side runs in another process:
/// this same test, with a variable set.
#[test]
fn a_hung_test_and_its_child_survive_neither_an_interrupt_nor_the_tools_death() {
    if let Some(victims) = std::env::var_os(VICTIMS) {
        let probes = Probes { victims: victims.into(), ..Probes::new() };
        std::thread::spawn(|| {
            std::io::stdin().read_line(&mut String::new()).unwrap();
            interrupt();
        });
        let error = probes.run("hang_with_a_child", &[], Trust::User, PATIENCE).unwrap_err();
        return assert!(error.is::<Interrupted>());
    }

    for is_killed in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let mut tool = Command::new(std::env::current_exe().unwrap());
        tool.args(["--exact", std::thread::current().name().unwrap()]);
        tool.env(VICTIMS, folder.path()).env("TMPDIR", folder.path());
        let mut tool = tool.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();

        let mut pipe = fs::File::open(pipe).unwrap();
        pipe.read_exact(&mut [0]).unwrap();
        if is_killed {
            tool.kill().unwrap();
        }
        assert_eq!(tool.wait().unwrap().success(), !is_killed);
        assert_eq!(pipe.read(&mut [0]).unwrap(), 0, "no writer is left");
    }
}
