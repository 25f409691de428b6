//! The records of types, traits, impls, constants and signatures.

use std::ops::Range;

use super::{Bound, FileIx, FunctionIx, ImplIx, ModuleIx, Ty, Visibility};

/// A struct, enum or union.
#[derive(Debug)]
pub struct TypeDef {
    pub name: String,
    pub module: ModuleIx,
    pub file: FileIx,
    pub span: Range<usize>,
    pub docs: String,
    pub visibility: Visibility,
    pub generics: Vec<GenericParam>,
    pub has_lifetime: bool,
    /// The last path segment of each derived trait.
    pub derives: Vec<String>,
    pub shape: Shape,
    /// The compiled impls for it and for references to it.
    pub impls: Vec<ImplIx>,
}

#[derive(Debug)]
pub enum Shape {
    Struct(Fields),
    Enum(Vec<Variant>),
    Union,
}

#[derive(Debug)]
pub struct Variant {
    pub name: String,
    pub fields: Fields,
}

#[derive(Debug)]
pub struct Fields {
    pub style: FieldStyle,
    /// Only those that are compiled.
    pub list: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldStyle {
    Named,
    Tuple,
    Unit,
}

#[derive(Debug)]
pub struct Field {
    /// Its position, in a tuple struct.
    pub name: String,
    pub ty: Ty,
    pub visibility: Visibility,
}

/// A type or const parameter.
#[derive(Clone, Debug)]
pub struct GenericParam {
    pub name: String,
    pub default: Option<Ty>,
    pub is_const: bool,
    /// Whether it is bound by `?Sized`.
    pub may_be_unsized: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Generics {
    pub params: Vec<GenericParam>,
    /// The bounds on the parameters and those of the `where` clause, without `?Sized`.
    pub predicates: Vec<(Ty, Bound)>,
}

/// A `type` item. Every [`Ty`] is already seen through it.
#[derive(Debug)]
pub struct Alias {
    pub name: String,
}

#[derive(Debug)]
pub struct Trait {
    pub name: String,
    pub module: ModuleIx,
    pub file: FileIx,
    pub span: Range<usize>,
    pub docs: String,
    pub generics: Generics,
    /// Required and provided ones.
    pub methods: Vec<TraitMethod>,
    /// Its compiled impls.
    pub impls: Vec<ImplIx>,
}

#[derive(Debug)]
pub struct TraitMethod {
    pub name: String,
    pub docs: String,
}

#[derive(Debug)]
pub struct Impl {
    pub file: FileIx,
    /// From `impl` up to the opening brace.
    pub header: Range<usize>,
    pub generics: Generics,
    pub self_ty: Ty,
    /// Its bindings are the impl's associated types.
    pub of_trait: Option<Bound>,
    pub functions: Vec<FunctionIx>,
    pub compiled: bool,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub module: ModuleIx,
    pub file: FileIx,
    pub span: Range<usize>,
    /// The range of its initializer.
    pub value: Range<usize>,
    pub visibility: Visibility,
    pub ty: Ty,
    /// The impl of an associated constant.
    pub owner: Option<ImplIx>,
    pub is_static: bool,
}

#[derive(Clone, Debug)]
pub struct Signature {
    /// From its first qualifier to the end of its `where` clause.
    pub span: Range<usize>,
    /// Its own, without those of its impl.
    pub generics: Generics,
    /// The type of `self`, such as `&mut Version`.
    pub receiver: Option<Ty>,
    pub params: Vec<Param>,
    pub output: Ty,
    pub is_async: bool,
    pub is_unsafe: bool,
}

#[derive(Clone, Debug)]
pub struct Param {
    /// Empty when it is a pattern.
    pub name: String,
    pub ty: Ty,
}

impl Signature {
    /// The receiver's type, then those of the parameters.
    pub fn inputs(&self) -> impl Iterator<Item = &Ty> {
        self.receiver.iter().chain(self.params.iter().map(|param| &param.ty))
    }
}
