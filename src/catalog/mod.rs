//! What a workspace holds, as plain data with byte ranges. Knows nothing of models or builds.
//!
//! `workspace` asks cargo for the targets, `walk` follows their module trees and declares what it
//! meets in `names`, and `lower` and `functions` then turn the syntax into records.

mod cfg;
mod features;
mod functions;
mod items;
mod lookup;
mod lower;
mod macros;
mod model;
mod names;
pub mod pieces;
mod skip;
mod source;
#[cfg(test)]
pub(crate) mod tests;
mod ty;
mod walk;
mod workspace;

use std::collections::BTreeMap;

use anyhow::Result;

use crate::syntax;
pub use cfg::Cfg;
pub use items::*;
pub use model::*;
pub use names::Def;
pub use source::{PARSER_STACK_BYTES, on_parser_stack};
pub use ty::*;
pub use workspace::{Selection, Workspace};

impl Catalog {
    /// Reads the selected packages. `build_script_cfgs` holds, by package name, what each build
    /// script printed as `rustc-cfg`.
    pub fn read(
        workspace: &Workspace,
        build_script_cfgs: &BTreeMap<String, Vec<String>>,
    ) -> Result<Catalog> {
        let packages = workspace.packages(build_script_cfgs)?;
        Ok(Catalog::of_packages(workspace.root(), packages))
    }

    fn of_packages(root: &std::path::Path, packages: Vec<workspace::PackageRoots>) -> Catalog {
        on_parser_stack(|| {
            let (mut catalog, found) = walk::walk(root, packages);
            catalog.index_routes();
            lower::add_items(&mut catalog, &found);
            functions::add_functions(&mut catalog, &found);
            catalog
        })
    }
}
