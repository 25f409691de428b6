//! A system with no sandbox, where no cell can exist.

use std::io;
use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Result, bail};

use super::Policy;
use crate::exec::Exit;

pub enum Cell {}

impl Cell {
    pub fn new(_policy: Policy) -> Result<Cell> {
        bail!("there is no sandbox for {} on {}", std::env::consts::OS, std::env::consts::ARCH)
    }

    pub fn command(&self, _program: &Path) -> Command {
        match *self {}
    }

    pub fn spawn(&self, _command: Command) -> io::Result<Child> {
        match *self {}
    }

    pub fn violation(&self, _exit: Exit) -> Option<String> {
        match *self {}
    }
}
