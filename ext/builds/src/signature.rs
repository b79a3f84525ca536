//! What is known of a kernel's parameters.

use indexmap::IndexMap;
use opencl_rb_core::element::Element;
use opencl_rb_core::kernel::function::RawParameter;
use opencl_rb_core::kernel::signature::{Kind, Parameter};
use serde::{Deserialize, Serialize};

use crate::text::words;

const ADDRESS_SPACES: [&str; 4] = ["global", "local", "constant", "private"];
const FIRST_ADDRESS_SPACE: u32 = 0x119B;
const ACCESSES: [&str; 3] = ["read_only", "write_only", "read_write"];
const FIRST_ACCESS: u32 = 0x11A0;
const QUALIFIERS: [&str; 4] = ["const", "restrict", "volatile", "pipe"];
const ALIASES: [(&str, &str); 8] = [
    ("unsigned", "uint"),
    ("unsigned int", "uint"),
    ("unsigned char", "uchar"),
    ("unsigned short", "ushort"),
    ("unsigned long", "ulong"),
    ("signed char", "char"),
    ("bool", "uchar"),
    ("sampler_t", "sampler_t"),
];

/// By the driver's names for them.
pub type Kernels = IndexMap<String, Vec<Declaration>>;

/// One parameter. Where the driver tells nothing, all is `None`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Declaration {
    pub name: Option<String>,
    /// As declared, such as `real*`.
    pub type_name: Option<String>,
    pub address_space: Option<String>,
    /// Of an image or a pipe.
    pub access: Option<String>,
    pub qualifiers: Vec<String>,
    /// The type behind a typedef, without the `*`; `struct` for any struct or union.
    pub resolved: Option<String>,
    /// Of a value whose type had to be asked about.
    pub bytesize: Option<usize>,
}

impl Declaration {
    pub(crate) fn reported(raw: Option<RawParameter>) -> Self {
        let Some(raw) = raw.filter(|raw| !raw.type_name.is_empty()) else { return Self::default() };
        let word = |words: &[&str], code: u32, first| Some((*words.get(code.checked_sub(first)? as usize)?).to_owned());
        let qualifiers = (0..).zip(QUALIFIERS).filter(|(bit, _)| raw.qualifiers >> bit & 1 == 1);
        Self {
            name: Some(raw.name),
            address_space: word(&ADDRESS_SPACES, raw.address_space, FIRST_ADDRESS_SPACE),
            access: word(&ACCESSES, raw.access, FIRST_ACCESS),
            qualifiers: qualifiers.map(|(_, word)| word.into()).collect(),
            resolved: known_type(&raw.type_name),
            type_name: Some(raw.type_name),
            bytesize: None,
        }
    }

    /// One of the gem's own.
    pub(crate) fn plain(type_name: &str, address_space: &str) -> Self {
        let (resolved, address_space) = (known_type(type_name), Some(address_space.into()));
        Self { type_name: Some(type_name.into()), resolved, address_space, ..Self::default() }
    }

    pub(crate) fn is_in(&self, address_space: &str) -> bool {
        self.address_space.as_deref() == Some(address_space)
    }

    fn has(&self, qualifier: &str) -> bool {
        self.qualifiers.iter().any(|word| word == qualifier)
    }

    pub(crate) fn is_unresolved(&self) -> bool {
        self.type_name.is_some() && self.resolved.is_none() && (self.access.is_none() || self.has("pipe"))
    }

    /// With typedefs resolved, but for a struct's.
    pub fn element_name(&self) -> Option<&str> {
        if self.is_struct() { words(self.type_name.as_ref()?).next_back() } else { self.resolved.as_deref() }
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind(), Kind::Global | Kind::Constant | Kind::Local)
    }

    pub fn is_const(&self) -> bool {
        self.has("const") || self.is_in("constant")
    }

    pub fn is_struct(&self) -> bool {
        self.resolved.as_deref() == Some("struct")
    }

    pub(crate) fn kind(&self) -> Kind {
        match (self.resolved.as_deref(), self.address_space.as_deref()) {
            _ if self.type_name.is_none() => Kind::Unknown,
            _ if self.has("pipe") => Kind::Pipe,
            _ if self.access.is_some() => Kind::Image,
            (Some("sampler_t"), _) => Kind::Sampler,
            (Some("queue_t"), _) => Kind::DeviceQueue,
            (_, Some("private")) => Kind::Value,
            (_, Some("global")) => Kind::Global,
            (_, Some("constant")) => Kind::Constant,
            (_, Some("local")) => Kind::Local,
            _ => Kind::Unknown,
        }
    }

    /// C's name for its value's type, or for that of what it points to.
    pub(crate) fn pointee(&self, is_pointer: bool) -> String {
        let name = self.type_name.as_deref().unwrap_or_default();
        match name.strip_suffix('*') {
            None if is_pointer => format!("__typeof__(*({name})0)"),
            bare => bare.map_or(name, str::trim_end).into(),
        }
    }

    /// What launches are checked against.
    pub(crate) fn parameter(&self) -> Parameter {
        let (type_name, access) = (self.resolved.clone().unwrap_or_default(), self.access.as_deref());
        Parameter {
            declaration: self.to_string(),
            kind: self.kind(),
            element: Element::parse(&type_name),
            type_name,
            is_struct: self.is_struct(),
            size: self.bytesize,
            reads: access != Some("write_only"),
            writes: access.map_or(!self.is_const(), |access| access != "read_only"),
            approved_layouts: Default::default(),
        }
    }
}

/// As in the source.
impl std::fmt::Display for Declaration {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(type_name) = &self.type_name else { return Ok(()) };
        let (bare, star) = type_name.strip_suffix('*').map_or((&**type_name, ""), |bare| (bare, "*"));
        let declarator = format!("{star}{}", self.name.as_deref().unwrap_or_default());
        let words = [
            if self.is_pointer() { self.address_space.as_deref() } else { self.access.as_deref() },
            (self.is_pointer() && self.is_const() && !self.is_in("constant")).then_some("const"),
            self.has("pipe").then_some("pipe"),
            Some(bare.trim()),
            Some(&declarator),
        ];
        out.write_str(words.into_iter().flatten().collect::<Vec<_>>().join(" ").trim())
    }
}

/// The type that a declared one means, if that needs no question to the compiler.
pub(crate) fn known_type(declared: &str) -> Option<String> {
    let bare = declared.strip_suffix('*').unwrap_or(declared);
    if Element::parse(bare).is_some() {
        return Some(bare.into());
    }
    let bare = pattern!(r"\b(const|volatile|restrict|__\w+)\s+|\[\d*\]|\(\*\)").replace_all(bare.trim_end(), "");
    let atomic = pattern!(r"^_Atomic\((.*)\)$|^atomic_(u?int|u?long|float|double)$").captures(bare.trim());
    let name = atomic.as_ref().and_then(|it| it.get(1).or(it.get(2))).map_or(bare.trim(), |it| it.as_str());
    let is_plain = pattern!(r"^image\dd\w*_t$").is_match(name) || Element::parse(name).is_some();
    let alias = ALIASES.iter().find(|(alias, _)| *alias == name).map(|(_, meaning)| *meaning);
    name.ends_with('*').then_some("void").or(alias).or(is_plain.then_some(name)).map(Into::into)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_type_is_known_unless_it_is_the_sources_own() {
        let declared = ["float4*", "const __global unsigned int *", "_Atomic(int)*", "int(*)[4]", "float**", "real*"];
        let known = [Some("float4"), Some("uint"), Some("int"), Some("int"), Some("void"), None];
        assert_eq!(declared.map(super::known_type), known.map(|it| it.map(String::from)));
    }
}
