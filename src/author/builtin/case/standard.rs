//! Values of the standard library's types, and of a few that most crates share.

use super::{Case, Slot, any, operand};
use crate::author::builtin::generics::primitive;
use crate::catalog::*;

impl Case<'_> {
    pub(super) fn standard(&mut self, ty: &Ty, slot: Slot) -> Option<String> {
        let Ty::External(path, arguments) = ty else { return None };
        let inner = Slot { argument_of: slot.argument_of.filter(|_| arguments.len() == 1), ..slot };
        Some(match (last_segment(path), arguments.as_slice()) {
            ("String", []) if self.mode.is_counted => self.text(slot)[1..].to_owned(),
            ("String", []) => {
                format!("String::from({})", self.text(Slot { is_exact: false, ..slot }))
            }
            ("Option", [of]) => self.option(of, inner)?,
            ("Result", [value, error @ ..]) => self.result(ty, value, error.first(), inner)?,
            ("Vec", [of]) if of.is("u8") => format!("{}.to_vec()", self.bytes(slot)),
            ("Vec", [of]) => self.vector(of, slot)?,
            ("IntoIter", [of]) if path.contains("vec") => {
                format!("{}.into_iter()", self.vector(of, slot)?)
            }
            ("Iter", [of]) if path.contains("slice") => {
                let list = format!("[{}]", self.elements(of, slot)?);
                format!("{}.iter()", self.bind("items", false, &list).unwrap_or(list))
            }
            ("Chars", []) => format!("{}.chars()", self.text(slot)),
            ("CharIndices", []) => format!("{}.char_indices()", self.text(slot)),
            ("Bytes", []) if path.contains("str::") => format!("{}.bytes()", self.text(slot)),
            ("Peekable", [of]) => format!("{}.peekable()", self.value(of, slot)?),
            ("VecDeque" | "BinaryHeap" | "LinkedList" | "BTreeSet" | "HashSet", [of, ..]) => {
                self.collected(path, of, slot)?
            }
            ("BTreeMap" | "HashMap", [key, value, ..]) => {
                self.collected(path, &Ty::Tuple(vec![key.clone(), value.clone()]), slot)?
            }
            ("Box" | "Rc" | "Arc" | "Cow", [of]) if of.is("str") || matches!(of, Ty::Slice(_)) => {
                let borrowed = self.value(
                    &of.clone().reference(false),
                    Slot { is_exact: !of.is("str"), ..inner },
                )?;
                format!("{}::from({borrowed})", self.qualifier(ty, slot.is_exact)?)
            }
            ("Cow", [of]) => format!("{}::Owned({})", self.external(path), self.value(of, inner)?),
            (
                "Box" | "Rc" | "Arc" | "Cell" | "RefCell" | "Mutex" | "RwLock" | "Cursor"
                | "BufReader" | "BufWriter" | "Pin" | "ManuallyDrop",
                [of],
            ) => {
                format!("{}::new({})", self.external(path), self.value(of, inner)?)
            }
            ("Wrapping" | "Reverse" | "Saturating", [of]) => {
                format!("{}({})", self.external(path), self.value(of, inner)?)
            }
            ("Ready", [of]) => {
                format!("{}({})", self.external("std::future::ready"), self.value(of, inner)?)
            }
            (name, [of]) if name.starts_with("Range") => self.range(name, of, slot)?,
            ("Bound", [of]) => {
                let (bound, value) = (self.external(path), self.value(of, inner)?);
                let unbounded = format!("{}::Unbounded", self.qualifier(ty, slot.is_exact)?);
                any(vec![
                    format!("{bound}::Included({value})"),
                    format!("{bound}::Excluded({value})"),
                    unbounded,
                ])?
            }
            ("MaybeUninit", _) => format!("{}::uninit()", self.qualifier(ty, slot.is_exact)?),
            ("PhantomData", _) => self.external(path),
            (name, []) => self.plain(path, name, slot)?,
            _ => return None,
        })
    }

    /// The types that take no arguments.
    fn plain(&mut self, path: &str, name: &str, slot: Slot) -> Option<String> {
        let module = path.rsplit("::").nth(1).unwrap_or("");
        let forms: &[&str] = match (module, name) {
            (_, "RangeFull") => return Some("..".to_owned()),
            (_, "SystemTime") => {
                let (epoch, duration) =
                    (self.external("std::time::UNIX_EPOCH"), self.external("std::time::Duration"));
                let since = ["from_secs(1_500_000_000)", "new(1_500_000_000, 500)"];
                return any(since.map(|since| format!("{epoch} + {duration}::{since}")).into());
            }
            ("io", "Error") => {
                let kind = self.plain("std::io::ErrorKind", "ErrorKind", slot)?;
                return Some(format!("{}::from({kind})", self.external(path)));
            }
            ("time", "Duration") => &["#::from_secs(90)", "#::new(90, 500)"],
            ("time", "Instant") => &["#::now()"],
            ("io", "IoSlice") => &["#::new(b\"data\")"],
            ("cmp", "Ordering") => &["#::Less", "#::Equal", "#::Greater"],
            ("atomic", "Ordering") => &["#::SeqCst"],
            ("io", "ErrorKind") => &["#::NotFound", "#::UnexpectedEof", "#::Interrupted"],
            ("io", "SeekFrom") => &["#::Start(1)", "#::Current(1)", "#::End(-1)"],
            ("task", "Waker") => return Some(format!("{}.clone()", self.idle_waker()?)),
            ("task", "Context") => {
                return Some(format!(
                    "{}::from_waker({})",
                    self.external(path),
                    self.idle_waker()?
                ));
            }
            ("fmt", "Error") => &["#"],
            ("fmt", "Arguments") => return Some("format_args!(\"text\")".to_owned()),
            (_, "ParseIntError") => return Some("\"x\".parse::<i32>().unwrap_err()".to_owned()),
            (_, "ParseFloatError") => return Some("\"x\".parse::<f64>().unwrap_err()".to_owned()),
            (_, "FromUtf8Error") => {
                return Some("String::from_utf8(vec![255]).unwrap_err()".to_owned());
            }
            (_, "Utf8Error") => {
                return Some("String::from_utf8(vec![255]).unwrap_err().utf8_error()".to_owned());
            }
            (_, "TryFromIntError") => return Some("u8::try_from(256_i32).unwrap_err()".to_owned()),
            (_, "PathBuf" | "OsString") => &["#::from(\"notes.txt\")"],
            (_, "CString") => &["#::new(\"apple\").unwrap()"],
            (_, "Ipv4Addr") => &["#::new(192, 0, 2, 1)"],
            (_, "Ipv6Addr") => &["#::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1)"],
            (_, "IpAddr") => {
                &["#::from([192, 0, 2, 1])", "#::from([0x2001, 0xdb8, 0, 0, 0, 0, 0, 1])"]
            }
            (_, "RandomState" | "DefaultHasher") => &["#::new()"],
            (_, "AtomicBool") => &["#::new(true)"],
            _ if name.starts_with("Atomic") => &["#::new(2)"],
            _ if name.starts_with("NonZero") => &["#::new(2).unwrap()"],
            ("bytes", "Bytes") => {
                return Some(format!(
                    "{}::from({}.to_vec())",
                    self.external(path),
                    self.bytes(slot)
                ));
            }
            ("bytes", "BytesMut") => {
                return Some(format!("{}::from(&{}[..])", self.external(path), self.bytes(slot)));
            }
            ("proc_macro2", "Span") => &["#::call_site()"],
            ("proc_macro2", "TokenStream") => &["\"a + 1\".parse::<#>().unwrap()"],
            (_, "Regex") => &["#::new(\"[a-z]+\").unwrap()"],
            ("url", "Url") => &["#::parse(\"https://example.com/a?b=1\").unwrap()"],
            ("uuid", "Uuid") => &["#::from_u128(2)"],
            ("serde_json", "Value") => {
                &["#::from(2)", "#::from(\"apple\")", "#::from(vec![1, 2])", "#::Null"]
            }
            ("raw" | "ffi" | "libc", _) if name.starts_with("c_") && name != "c_void" => {
                return Some("2".to_owned());
            }
            _ => return None,
        };
        self.filled(path, forms)
    }

    /// A `&'static Waker` that does nothing.
    fn idle_waker(&mut self) -> Option<String> {
        if self.allows_rust(85) {
            return Some(format!("{}::noop()", self.external("std::task::Waker")));
        }
        let mut dependencies = self.package().dependencies.iter();
        let name = dependencies
            .find(|it| ["futures", "futures_util", "futures_task"].contains(&it.as_str()))?;
        Some(format!(
            "{name}::{}noop_waker_ref()",
            if name == "futures_task" { "" } else { "task::" }
        ))
    }

    /// A dependency's type, or one that a macro defines. The compiler keeps the forms that exist.
    pub(super) fn guessed(&mut self, ty: &Ty) -> Option<String> {
        let Ty::External(path, arguments) = ty else { return None };
        let is_reachable = arguments.is_empty()
            && path.contains("::")
            && !path.starts_with("std::")
            && !path.contains("::net::");
        let forms = ["#::default()", "#::new()", "#::empty()", "\"1\".parse::<#>().unwrap()"];
        (is_reachable && last_segment(path).starts_with(char::is_uppercase))
            .then(|| self.filled(path, &forms))?
    }

    /// A choice of forms, with the type's name for each `#`.
    fn filled(&mut self, path: &str, forms: &[&str]) -> Option<String> {
        let spelled = self.external(path);
        any(forms.iter().map(|form| form.replace('#', &spelled)).collect())
    }

    fn option(&mut self, of: &Ty, slot: Slot) -> Option<String> {
        let none =
            if slot.is_exact { format!("None::<{}>", self.ty(of)?) } else { "None".to_owned() };
        let some = self.attempt(|case| case.value(of, slot)).map(|value| format!("Some({value})"));
        any(some.into_iter().chain([none]).collect())
    }

    fn result(&mut self, ty: &Ty, value: &Ty, error: Option<&Ty>, slot: Slot) -> Option<String> {
        let types = if slot.is_exact && error.is_some() {
            format!("::<{}>", self.types(ty.as_external()?.1))
        } else {
            String::new()
        };
        let ok =
            self.attempt(|case| case.value(value, slot)).map(|value| format!("Ok{types}({value})"));
        let err = self
            .inline(|case| case.value(error?, slot))
            .map(|error| format!("Err{types}({error})"));
        any(ok.into_iter().chain(err).collect())
    }

    fn vector(&mut self, of: &Ty, slot: Slot) -> Option<String> {
        let empty = if slot.is_exact {
            format!("Vec::<{}>::new()", self.ty(of)?)
        } else {
            "Vec::new()".to_owned()
        };
        let Some(elements) = self.attempt(|case| case.elements(of, slot)) else {
            return Some(empty);
        };
        // The search varies the length of a list of numbers by itself.
        let is_varied = of.last_segment().is_some_and(|name| name.starts_with(char::is_lowercase));
        any([format!("vec![{elements}]")]
            .into_iter()
            .chain((!is_varied).then_some(empty))
            .collect())
    }

    fn collected(&mut self, path: &str, of: &Ty, slot: Slot) -> Option<String> {
        let (name, elements) = (self.external(path), self.attempt(|case| case.elements(of, slot)));
        let holes = if name.ends_with("Map") { "_, _" } else { "_" };
        Some(match elements {
            Some(elements) if self.allows_rust(56) => format!("{name}::from([{elements}])"),
            Some(elements) => format!("vec![{elements}].into_iter().collect::<{name}<{holes}>>()"),
            None => format!("{name}::new()"),
        })
    }

    fn range(&mut self, name: &str, of: &Ty, slot: Slot) -> Option<String> {
        // An index needs no suffix, as the bound that asked for the range fixes its type.
        let slot = Slot {
            is_exact: slot.is_exact && *of != primitive("usize"),
            argument_of: None,
            ..slot
        };
        let start = operand(&self.value(of, Slot { name: "start", ..slot })?);
        let end = operand(&self.value(of, Slot { name: "end", ..slot })?);
        Some(match name {
            "Range" => format!("{start}..{end}"),
            "RangeInclusive" => format!("{start}..={end}"),
            "RangeFrom" => format!("{start}.."),
            "RangeTo" => format!("..{end}"),
            "RangeToInclusive" => format!("..={end}"),
            _ => return None,
        })
    }
}
