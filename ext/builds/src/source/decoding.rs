//! Source as people save it, turned into what a compiler reads. The bytes of a literal stay as they are, so the result
//! need not be UTF-8.

use std::path::Path;

use bstr::{BString, ByteSlice};
use opencl_rb_core::units::Bytes;
use opencl_rb_core::{Error, Result, refuse};

use crate::text::{self, Part};

const LIMIT: u64 = 64 << 20;

pub fn require_fit(bytes: u64, name: &dyn std::fmt::Display) -> Result<()> {
    if bytes > LIMIT {
        refuse!(Argument, "{name} is {}; a source may be {} at most", Bytes(bytes), Bytes(LIMIT));
    }
    Ok(())
}

pub(super) fn name_of(path: &Path) -> String {
    text::utf8(path.as_os_str().as_encoded_bytes())
}

pub(super) fn read(path: &Path) -> Result<BString> {
    let name = name_of(path);
    let unreadable = |error: std::io::Error| {
        Error::Argument(format!(
            "cannot read {name}: {}",
            error.to_string().split(" (os error").next().unwrap_or_default()
        ))
    };
    let file = path.metadata().map_err(unreadable)?;
    if !file.is_file() {
        refuse!(
            Argument,
            "{name} is {}, not a source file",
            if file.is_dir() { "a folder" } else { "a pipe or a device" }
        );
    }
    require_fit(file.len(), &name)?;
    let bytes = std::fs::read(path).map_err(unreadable)?;
    // C begins with an ASCII character, so in UTF-16 its first or second byte is zero.
    let unmarked = || match bytes.find_byte(0) {
        Some(0) => Some(utf16(&bytes, u16::from_be_bytes)),
        Some(1) => Some(utf16(&bytes, u16::from_le_bytes)),
        _ => None,
    };
    let code = tidy(by_mark(&bytes).or_else(unmarked).as_ref().unwrap_or(&bytes));
    if code.iter().any(|byte| matches!(byte, 0..=0x08 | 0x0E..=0x19 | 0x1C..=0x1F)) {
        refuse!(Argument, "{name} is a binary file, not OpenCL C; see build_binary, build_spirv and load_program");
    }
    Ok(code)
}

pub fn from_string(bytes: &[u8], name: &str) -> Result<BString> {
    let code = tidy(by_mark(bytes).as_deref().unwrap_or(bytes));
    if code.contains(&0) {
        refuse!(
            Argument,
            "{name} holds a NUL: {}",
            text::start_of(&format!("{:?}", code[..code.len().min(320)].as_bstr()), 80)
        );
    }
    Ok(code)
}

/// Whether a text begins by telling its encoding.
pub fn is_marked(bytes: &[u8]) -> bool {
    by_mark(&bytes[..bytes.len().min(4)]).is_some()
}

fn by_mark(bytes: &[u8]) -> Option<Vec<u8>> {
    Some(match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => rest.into(),
        [0xFF, 0xFE, 0, 0, rest @ ..] => utf32(rest, u32::from_le_bytes),
        [0, 0, 0xFE, 0xFF, rest @ ..] => utf32(rest, u32::from_be_bytes),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => return None,
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).into()
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Vec<u8> {
    let marks = bytes.as_chunks().0.iter().map(|&it| char::from_u32(unit(it)).unwrap_or(char::REPLACEMENT_CHARACTER));
    marks.collect::<String>().into()
}

fn tidy(bytes: &[u8]) -> BString {
    // DOS editors end a file with Ctrl-Z.
    let lines = bytes.strip_suffix(b"\x1A").unwrap_or(bytes).split_inclusive(|&byte| byte == b'\n');
    let mut code = Vec::with_capacity(bytes.len() + 1);
    for line in lines {
        let body = line.strip_suffix(b"\n").map(|body| body.trim_end_with(|mark| mark == '\r'));
        code.extend(body.unwrap_or(line).iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }));
        code.extend(body.map(|_| b'\n'));
    }
    if !code.ends_with(b"\n") {
        code.push(b'\n');
    }
    if code.is_ascii() { code.into() } else { between_literals(&code) }
}

/// Joined files carry marks inside, and web pages paste no-break spaces.
fn between_literals(code: &[u8]) -> BString {
    let mend = |(kind, part): (Part, &[u8])| match kind {
        Part::Literal => part.to_vec(),
        _ => text::utf8(part).replace('\u{FEFF}', "").replace('\u{A0}', " ").into(),
    };
    text::parts(code).flat_map(mend).collect()
}
