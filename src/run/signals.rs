//! Turns Ctrl-C, and a request to terminate, into an orderly stop.

use tokio::runtime;

use crate::exec;

/// Call once. The first signal ends every child and lets the command report; a second ends it at once.
pub fn watch_interrupts() {
    let Ok(runtime) = runtime::Builder::new_current_thread().enable_all().build() else { return };
    // They are listened for from here on, not from whenever the thread starts.
    let Ok((mut interrupt, mut terminate)) = runtime.block_on(async { listeners() }) else {
        return;
    };
    std::thread::spawn(move || {
        runtime.block_on(async {
            loop {
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
                if exec::interrupted() {
                    std::process::exit(130);
                }
                exec::interrupt();
            }
        })
    });
}

#[cfg(unix)]
fn listeners() -> std::io::Result<(tokio::signal::unix::Signal, tokio::signal::unix::Signal)> {
    use tokio::signal::unix::{SignalKind, signal};
    Ok((signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
}

#[cfg(windows)]
fn listeners() -> std::io::Result<(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak)>
{
    Ok((tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?))
}
