//! What a text's directives name, in whichever branch they stand.

use std::ops::Range;

use indexmap::IndexSet;
use rucc_base::Interner;
use rucc_lex::{Options, PpToken, PpTokenKind, Punct, TokenFlags, tokenize};
use rustc_hash::{FxHashMap, FxHashSet};

/// As clang reads OpenCL C.
pub(super) fn dialect() -> Options {
    let mut options = Options::new();
    (options.trigraphs, options.digit_separators) = (true, false);
    options
}

#[derive(Debug, PartialEq)]
pub struct Inclusion {
    /// `include`, `include_next`, `__has_include` and so on.
    pub word: String,
    pub word_bytes: Range<usize>,
    /// The name with its quotes or brackets. `None` where a macro gives it.
    pub operand: Option<Range<usize>>,
}

/// The tokens of each directive, without its `#`.
fn directives(text: &[u8], names: &mut Interner) -> Vec<Vec<PpToken>> {
    let (tokens, _) = tokenize(text, 0, dialect(), names);
    let lines = tokens.chunk_by(|_, next| !next.flags.has(TokenFlags::START_OF_LINE) && !next.is_eof());
    lines.filter(|line| line[0].kind == PpTokenKind::Punct(Punct::Hash)).map(|line| line[1..].to_vec()).collect()
}

fn word<'a>(token: &PpToken, names: &'a Interner) -> Option<&'a str> {
    token.value.filter(|_| token.kind == PpTokenKind::Ident).map(|symbol| names.resolve(symbol))
}

pub fn inclusions(text: &[u8]) -> Vec<Inclusion> {
    let (mut names, mut found) = (Interner::new(), Vec::new());
    for line in directives(text, &mut names) {
        for (index, token) in line.iter().enumerate() {
            let (word, operand) = match word(token, &names) {
                Some(word @ ("include" | "include_next" | "import" | "embed")) if index == 0 => (word, line.get(1)),
                Some(word @ ("__has_include" | "__has_include_next" | "__has_embed")) => (word, line.get(index + 2)),
                _ => continue,
            };
            let operand = operand.and_then(|first| delimited(text, first.span.lo as usize));
            let word_bytes = token.span.lo as usize..token.span.hi as usize;
            found.push(Inclusion { word: word.into(), word_bytes, operand });
        }
    }
    found
}

/// A header's name is no string literal: a backslash in it escapes nothing.
fn delimited(text: &[u8], start: usize) -> Option<Range<usize>> {
    let close = match text.get(start)? {
        b'"' => b'"',
        b'<' => b'>',
        _ => return None,
    };
    let length = text[start + 1..].iter().take_while(|&&byte| byte != b'\n').position(|&byte| byte == close)?;
    Some(start..start + length + 2)
}

/// Whether it is an operator by which a source asks about its compiler, such as `__has_builtin`.
pub(super) fn is_query(name: &str) -> bool {
    (name.starts_with("__has_") || name.starts_with("__is_")) && !name.starts_with("__has_include")
}

/// Puts `opencl_rb` before each such operator, which the preprocessor would answer for its own compiler.
pub(super) fn with_queries_renamed(text: &[u8]) -> Vec<u8> {
    let (mut names, mut renamed, mut copied) = (Interner::new(), Vec::with_capacity(text.len()), 0);
    for token in directives(text, &mut names).iter().flatten().filter(|it| word(it, &names).is_some_and(is_query)) {
        renamed.extend_from_slice(&text[std::mem::replace(&mut copied, token.span.lo as usize)..copied]);
        renamed.extend_from_slice(b"opencl_rb");
    }
    renamed.extend_from_slice(&text[copied..]);
    renamed
}

/// The names that the texts' conditions may depend on. The first text is the main one, and what it defines ahead of
/// any condition or header is left out.
pub fn consulted_names<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
    let (mut names, mut is_prologue) = (Interner::new(), true);
    let (mut consulted, mut settled) = (IndexSet::new(), FxHashSet::default());
    let mut bodies = FxHashMap::<String, Vec<String>>::default();
    for text in texts {
        for line in directives(text, &mut names) {
            let words: Vec<_> = line.iter().filter_map(|token| word(token, &names)).map(String::from).collect();
            match words.split_first().map(|(first, rest)| (first.as_str(), rest)) {
                Some(("define", [name, body @ ..])) => {
                    settled.extend(is_prologue.then(|| name.clone()));
                    bodies.entry(name.clone()).or_default().extend_from_slice(body);
                }
                Some(("if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef", operands)) => {
                    consulted.extend(operands.iter().cloned());
                    is_prologue = false;
                }
                Some(("include", _)) => is_prologue = false,
                _ => {}
            }
        }
        is_prologue = false;
    }
    let mut next = 0;
    while let Some(name) = consulted.get_index(next) {
        consulted.extend(bodies.remove(name).unwrap_or_default());
        next += 1;
    }
    consulted.into_iter().filter(|name| name != "defined" && !settled.contains(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_headers_of_every_branch_and_of_no_comment() {
        let text = "#if 0\nit's old; see src/*.c\n# include <a/b.h>\n#endif\n/* #include \"no.h\" */\n%:include \"c\\d.h\"\n\
                    #include NAME\n#if __has_include(\"e.h\")\n";
        let operands: Vec<_> =
            inclusions(text.as_bytes()).into_iter().map(|it| it.operand.map(|at| &text[at])).collect();
        assert_eq!(operands, [Some("<a/b.h>"), Some("\"c\\d.h\""), None, Some("\"e.h\"")]);
    }

    #[test]
    fn follows_a_condition_through_macros() {
        let text = "#define N 4\n#define NEW (__OPENCL_VERSION__ > N)\n#if NEW && defined(cl_khr_fp64)\n#endif\n";
        assert_eq!(consulted_names([text.as_bytes()]), ["cl_khr_fp64", "__OPENCL_VERSION__"]);
    }
}
