//! Generated tests whose marker names no function of their module, and the functions that inherit them.

use std::ops::Range;

use super::{Layout, MarkedTest, TestItem};
use crate::catalog::{FunctionIx, ModuleIx};

/// All the tests of one function that is gone.
#[derive(Clone, Debug)]
pub struct Orphan {
    pub id: String,
    pub module: ModuleIx,
    pub tests: Vec<TestItem>,
}

impl Layout {
    /// Those that `cargo test` would compile, and that no function has inherited.
    pub fn orphans(&self) -> Vec<Orphan> {
        let mut orphans: Vec<Orphan> = Vec::new();
        for test in self.generated.iter().filter(|it| it.function.is_none() && self.is_built(it)) {
            let MarkedTest { id, module, item, .. } = test.clone();
            match orphans.iter_mut().find(|orphan| orphan.owns(test)) {
                Some(orphan) => orphan.tests.push(item),
                None => orphans.push(Orphan { id, module, tests: vec![item] }),
            }
        }
        orphans
    }

    /// From now on these count as the function's tests, where they stand, until others replace them.
    pub fn bequeath(&mut self, orphan: &Orphan, heir: FunctionIx) {
        let tests = self.generated.iter_mut().filter(|test| orphan.owns(test));
        tests.for_each(|test| test.function = Some(heir));
        self.inherited.insert(heir, orphan.clone());
    }

    /// The functions that the orphan's own could have stood among, as tests are in source order.
    pub fn gap_of(&self, orphan: &Orphan) -> Range<FunctionIx> {
        let neighbours = self.generated.iter().filter(|test| test.module == orphan.module);
        let before = neighbours.clone().take_while(|test| !orphan.owns(test));
        let mut after = neighbours.skip_while(|test| !orphan.owns(test));
        let start = before.filter_map(|test| test.function).last().map_or(0, |it| it.0 + 1);
        FunctionIx(start)..after.find_map(|test| test.function).unwrap_or(FunctionIx(usize::MAX))
    }

    fn is_built(&self, test: &MarkedTest) -> bool {
        let module = &self.catalog()[test.module];
        module.compiled && self.catalog()[module.target].untested.is_none()
    }
}

impl Orphan {
    fn owns(&self, test: &MarkedTest) -> bool {
        (&self.id, self.module) == (&test.id, test.module)
    }
}
