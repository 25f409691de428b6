//! Closures whose result depends on their input, so that the search can steer them.

use super::{Case, Slot};
use crate::author::builtin::generics::{is_float, is_integer};
use crate::catalog::Ty;

impl Case<'_> {
    pub(super) fn closure(&mut self, inputs: &[Ty], output: &Ty) -> Option<String> {
        let names = input_names(inputs);
        let (body, used) = self.inline(|case| case.closure_body(inputs, &names, output))?;
        let shown =
            names.iter().enumerate().map(|(at, name)| if used.contains(&at) { name } else { "_" });
        Some(format!("|{}| {body}", shown.collect::<Vec<_>>().join(", ")))
    }

    /// With the positions of the inputs that it uses.
    fn closure_body(
        &mut self,
        inputs: &[Ty],
        names: &[String],
        output: &Ty,
    ) -> Option<(String, Vec<usize>)> {
        let place = |at: usize| {
            let depth =
                inputs[at].parts().iter().take_while(|it| matches!(it, Ty::Ref { .. })).count();
            format!("{}{}", "*".repeat(depth), names[at])
        };
        let number = inputs.iter().rposition(|ty| is_integer(ty.peeled()) || is_float(ty.peeled()));
        let is_ordered = |ty: &Ty| self.has(ty.peeled(), "Ord");
        let ordered = inputs.iter().position(is_ordered);
        let half = inputs.len() / 2;
        if output.is("Ordering")
            && is_paired(inputs)
            && let Some(at) = ordered
        {
            let other = format!(
                "{}{}",
                if matches!(inputs[at], Ty::Ref { .. }) { "" } else { "&" },
                names[at + half]
            );
            return Some((format!("{}.cmp({other})", names[at]), vec![at, at + half]));
        }
        if let Some(at) = number {
            let (ty, literal) =
                (inputs[at].peeled(), self.scalar(inputs[at].peeled(), Slot::default())?);
            let body = match output {
                _ if output.is("bool") => Some(format!("{} > {literal}", place(at))),
                _ if output.is("Ordering") && is_integer(ty) => {
                    Some(format!("{}.cmp(&{literal})", names[at]))
                }
                _ if output == ty => Some(format!("{} + {literal}", place(at))),
                _ if *output == Ty::UNIT && matches!(inputs[at], Ty::Ref { mutable: true, .. }) => {
                    Some(format!("{} += {literal}", place(at)))
                }
                _ => None,
            };
            if let Some(body) = body {
                return Some((body, vec![at]));
            }
        }
        let comparable = inputs.iter().position(|ty| ty.is("char") || ty.peeled().is("char"));
        if let Some(at) = comparable.filter(|_| output.is("bool")) {
            return Some((format!("{} == 'a'", place(at)), vec![at]));
        }
        if let Some(at) = inputs.iter().position(|ty| ty == output) {
            return Some((names[at].clone(), vec![at]));
        }
        let value = match output {
            _ if *output == Ty::UNIT => "{}".to_owned(),
            _ if output.is("Result") && output.children().is_empty() => "Ok(())".to_owned(),
            _ => self.value(output, Slot { is_exact: true, ..Slot::default() })?,
        };
        Some((value, Vec::new()))
    }
}

/// Whether the inputs are two things of one shape, as a comparison takes them.
fn is_paired(inputs: &[Ty]) -> bool {
    let (first, second) = inputs.split_at(inputs.len() / 2);
    !first.is_empty() && first == second
}

fn input_names(inputs: &[Ty]) -> Vec<String> {
    let name = |at: usize| match inputs.len() {
        count if is_paired(inputs) => {
            ["a", "b"][at / (count / 2)].to_owned() + &"2".repeat(at % (count / 2))
        }
        count if at + 1 == count => "value".to_owned(),
        _ => format!("input{}", "2".repeat(at)),
    };
    (0..inputs.len()).map(name).collect()
}
