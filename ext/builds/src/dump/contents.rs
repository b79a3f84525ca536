//! What a dump holds, to and from its values. Reading gives `None` for any that no release writes.

use std::sync::Arc;

use bstr::BString;

use super::envelope::Value;
use crate::recipe::{Making, Recipe, Text};
use crate::signature::{Declaration, Kernels, known_type};
use crate::source::is_confined;

/// In the order of `Identity::fields`.
const IDENTITY: [&str; 5] = ["platform", "platform_version", "device", "device_version", "driver_version"];

pub struct Contents {
    pub binaries: Vec<([String; 5], BString)>,
    /// To build the binaries with.
    pub options: Vec<String>,
    pub kernels: Kernels,
    pub layouts: Vec<String>,
    pub recipe: Option<Arc<Recipe>>,
    pub text: Option<String>,
}

fn text(text: impl AsRef<[u8]>) -> Value {
    Value::Text(text.as_ref().into())
}

fn list<T>(items: impl IntoIterator<Item = T>, write: impl Fn(T) -> Value) -> Value {
    Value::List(items.into_iter().map(write).collect())
}

/// Without the keys that have no value.
fn map<'a, V: Into<Option<Value>>>(pairs: impl IntoIterator<Item = (&'a str, V)>) -> Value {
    Value::Map(pairs.into_iter().filter_map(|(key, value)| Some((text(key), value.into()?))).collect())
}

impl Contents {
    pub fn write(&self) -> Value {
        let device = |(identity, binary): &([String; 5], BString)| {
            map([
                ("identity", map(IDENTITY.into_iter().zip(identity.iter().map(text)))),
                ("binary", Value::Bytes(binary.to_vec())),
            ])
        };
        let kernels = map(self.kernels.iter().map(|(name, all)| (&**name, list(all, write_declaration))));
        map([
            ("gem", text(env!("CARGO_PKG_VERSION"))),
            ("devices", list(&self.binaries, device)),
            ("options", list(&self.options, text)),
            ("signatures", map([("kernels", kernels), ("layouts", list(&self.layouts, text))])),
            ("recipe", self.recipe.as_deref().map_or(Value::Nil, write_recipe)),
            ("text", self.text.as_ref().map_or(Value::Nil, text)),
        ])
    }

    pub fn read(value: &Value) -> Option<Self> {
        let device = |entry: &Value| {
            let identity =
                IDENTITY.iter().map(|key| entry.get("identity")?.get(key)?.text()).collect::<Option<Vec<_>>>()?;
            Some((identity.try_into().ok()?, entry.get("binary")?.bytes()?.into()))
        };
        let signatures = value.get("signatures")?;
        Some(Self {
            binaries: value.get("devices")?.list(device)?,
            options: value.get("options")?.list(Value::text)?,
            kernels: signatures.get("kernels")?.map(|all| all.list(read_declaration))?,
            layouts: signatures.optional("layouts", |all| all.list(Value::text))?.unwrap_or_default(),
            recipe: value.optional("recipe", read_recipe)?,
            text: value.optional("text", Value::text)?,
        })
    }
}

fn write_declaration(it: &Declaration) -> Value {
    let texts = [
        ("name", &it.name),
        ("type_name", &it.type_name),
        ("address_space", &it.address_space),
        ("access", &it.access),
        ("resolved", &it.resolved),
    ];
    let others = [
        ("qualifiers", it.type_name.as_ref().map(|_| list(&it.qualifiers, text))),
        ("bytesize", it.bytesize.map(|size| Value::Integer(size as u64))),
    ];
    map(texts.map(|(key, value)| (key, value.as_ref().map(text))).into_iter().chain(others))
}

fn read_declaration(value: &Value) -> Option<Declaration> {
    let text = |key| value.optional(key, Value::text);
    let type_name = text("type_name")?;
    Some(Declaration {
        name: text("name")?,
        address_space: text("address_space")?,
        access: text("access")?,
        qualifiers: value.optional("qualifiers", |all| all.list(Value::text))?.unwrap_or_default(),
        resolved: text("resolved")?.or_else(|| known_type(type_name.as_ref()?)),
        bytesize: value.optional("bytesize", |size| size.integer()?.try_into().ok())?,
        type_name,
    })
}

fn write_recipe(recipe: &Recipe) -> Value {
    let constant =
        |(id, bytes): &(u32, Vec<u8>)| Value::List(vec![Value::Integer((*id).into()), Value::Bytes(bytes.clone())]);
    let (kind, details) = match &recipe.making {
        Making::Text(it) => {
            let headers =
                (!it.headers.is_empty()).then(|| map(it.headers.iter().map(|(path, code)| (&**path, text(code)))));
            let details = [("code", text(&it.code)), ("volatile", Value::Truth(it.is_volatile))];
            (
                if it.is_part { "object" } else { "source" },
                details.into_iter().chain(headers.map(|it| ("headers", it))).collect(),
            )
        }
        Making::SpirV { module, constants } => {
            ("spirv", vec![("code", Value::Bytes(module.to_vec())), ("constants", list(constants, constant))])
        }
        Making::BuiltIns(names) => ("built_in", vec![("code", text(names))]),
        Making::Link { parts, is_library } => {
            (if *is_library { "library" } else { "link" }, vec![("parts", list(parts, |it| write_recipe(it)))])
        }
        Making::Binaries(_) => return Value::Nil,
    };
    map([("kind", text(kind)), ("options", list(&recipe.options, text))].into_iter().chain(details))
}

fn read_recipe(value: &Value) -> Option<Arc<Recipe>> {
    let code = |value: &Value| value.bytes().filter(|bytes| !bytes.contains(&0)).map(BString::from);
    let constant = |pair: &Value| match pair {
        Value::List(pair) if pair.len() == 2 => Some((pair[0].integer()?.try_into().ok()?, pair[1].bytes()?.to_vec())),
        _ => None,
    };
    let making = match &*value.get("kind")?.text()? {
        kind @ ("source" | "object") => {
            let headers: crate::recipe::Headers = value.optional("headers", |all| all.map(code))?.unwrap_or_default();
            Making::Text(Text {
                code: code(value.get("code")?)?,
                // They are written to a folder, which none may leave.
                headers: Some(headers).filter(|all| all.keys().all(|path| is_confined(path)))?,
                is_part: kind == "object",
                is_volatile: value.get("volatile") == Some(&Value::Truth(true)),
            })
        }
        "spirv" => Making::SpirV {
            module: value.get("code")?.bytes()?.into(),
            constants: value.get("constants")?.list(constant)?,
        },
        "built_in" => Making::BuiltIns(value.get("code")?.text()?),
        kind @ ("link" | "library") => {
            let parts = value.get("parts")?.list(read_recipe).filter(|parts| !parts.is_empty())?;
            Making::Link { parts, is_library: kind == "library" }
        }
        _ => return None,
    };
    Some(Recipe::new(making, value.get("options")?.list(Value::text)?).into())
}

impl Value {
    fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(pairs) = self else { return None };
        pairs.iter().find(|(own, _)| own.bytes() == Some(key.as_bytes())).map(|(_, value)| value)
    }

    /// Of a map, which may lack the key.
    fn optional<T>(&self, key: &str, read: impl Fn(&Self) -> Option<T>) -> Option<Option<T>> {
        match self.get(key) {
            None | Some(Self::Nil) => matches!(self, Self::Map(_)).then_some(None),
            Some(value) => read(value).map(Some),
        }
    }

    fn integer(&self) -> Option<u64> {
        if let Self::Integer(number) = self { Some(*number) } else { None }
    }

    fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) | Self::Text(bytes) = self { Some(bytes) } else { None }
    }

    fn text(&self) -> Option<String> {
        self.bytes().filter(|bytes| !bytes.contains(&0)).map(crate::text::utf8)
    }

    fn list<T>(&self, read: impl Fn(&Self) -> Option<T>) -> Option<Vec<T>> {
        if let Self::List(items) = self { items.iter().map(read).collect() } else { None }
    }

    fn map<T, All: FromIterator<(String, T)>>(&self, read: impl Fn(&Self) -> Option<T>) -> Option<All> {
        if let Self::Map(pairs) = self {
            pairs.iter().map(|(key, value)| Some((key.text()?, read(value)?))).collect()
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::super::envelope::{seal, unseal};
    use super::*;

    fn released() -> Contents {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../spec/support/version1.dump");
        Contents::read(&unseal(&std::fs::read(path).unwrap()).unwrap()).unwrap()
    }

    #[test]
    fn what_is_written_is_read_again() {
        let written = released().write();
        assert_eq!(Contents::read(&unseal(&seal(&written)).unwrap()).unwrap().write(), written);
    }

    #[test]
    fn anything_behind_a_right_checksum_is_read_or_refused() {
        let mut contents = released();
        contents.binaries[0].1.clear();
        let (sealed, mut random) = (seal(&contents.write()), fastrand::Rng::with_seed(3));
        let damage = |_| {
            let mut body = sealed[..sealed.len() - 32].to_vec();
            for _ in 0..random.usize(1..=3) {
                let at = random.usize(12..body.len());
                body[at] = random.choice(*b"\x00\x01\xFFabhinst").unwrap();
            }
            body.extend(Sha256::digest(&body));
            unseal(&body).ok().and_then(|value| Contents::read(&value)).is_some()
        };
        let outcomes: Vec<_> = (0..1500).map(damage).collect();
        assert!(outcomes.contains(&true) && outcomes.contains(&false));
    }
}
