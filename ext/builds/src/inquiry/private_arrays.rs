//! A rough look at how much a source keeps in private arrays. A false alarm costs only a measurement.

use opencl_rb_core::element::Element;

use crate::text::{is_in_word, logical_lines, words};

const NOT_TYPES: [&str; 9] = ["return", "else", "do", "case", "goto", "if", "for", "while", "switch"];
const NOT_PRIVATE: [&str; 4] = ["local", "__local", "constant", "__constant"];
const SMALLEST_ELEMENT: usize = 8;

/// Whether they may take more than so many bytes. `code` has no comments.
pub fn may_exceed(code: &str, bytes: usize) -> bool {
    let code = without_operands(&logical_lines(code).map(body).collect::<String>().replace("\\\n", " "));
    let declarations = code.split([';', '{', '}']).filter(|it| it.contains('[') && is_private_declaration(it));
    declarations.map(|it| bytes_in(it).unwrap_or(usize::MAX)).fold(0, usize::saturating_add) > bytes
}

/// Of directives, only the bodies of macros stay.
fn body(line: &str) -> String {
    let Some(directive) = line.trim_start().strip_prefix('#') else { return line.into() };
    let definition = directive.trim_start().strip_prefix("define").unwrap_or_default();
    format!(";{};", definition.trim_start().trim_start_matches(is_in_word))
}

/// Of calls, conditions and initializers, nothing stays.
fn without_operands(code: &str) -> String {
    let (mut text, mut parentheses, mut braces) = (String::new(), Vec::new(), Vec::new());
    for mark in code.chars() {
        match mark {
            '(' => parentheses.push(text.len()),
            '{' => braces.push(text.trim_end().strip_suffix('=').map(str::len)),
            _ => {}
        }
        let start = if mark == ')' { parentheses.pop() } else { braces.pop_if(|_| mark == '}').flatten() };
        match start.filter(|&start| text.is_char_boundary(start)) {
            Some(start) => text.replace_range(start.., " "),
            None => text.push(mark),
        }
    }
    text
}

fn is_private_declaration(statement: &str) -> bool {
    let statement = statement.trim_start();
    let after = statement.trim_start_matches(is_in_word);
    let first = &statement[..statement.len() - after.len()];
    let declares = after.trim_start_matches(|mark: char| mark == '*' || mark.is_whitespace()).starts_with(is_in_word);
    let last_level = statement.rsplit('*').next().unwrap_or_default();
    declares
        && !first.is_empty()
        && !NOT_TYPES.contains(&first)
        && !words(last_level).any(|word| NOT_PRIVATE.contains(&word))
}

/// `None` where that cannot be told.
fn bytes_in(declaration: &str) -> Option<usize> {
    let specifiers = declaration.split(|mark: char| !is_in_word(mark) && !mark.is_whitespace()).next()?;
    let element = words(specifiers).filter_map(Element::parse).find(|element| *element != Element::Void);
    let in_declarator = |declarator: &str| {
        let mut rest =
            declarator.trim_start_matches(|mark: char| is_in_word(mark) || mark == '*' || mark.is_whitespace());
        let mut bytes = if rest.starts_with('[') { element.as_ref()?.size().max(SMALLEST_ELEMENT) } else { 0 };
        while let Some(bounds) = rest.strip_prefix('[') {
            let (length, after) = bounds.split_once(']')?;
            (bytes, rest) = (bytes.checked_mul(length.trim().parse().ok()?)?, after.trim_start());
        }
        Some(bytes)
    };
    declaration.split(',').try_fold(0usize, |total, declarator| total.checked_add(in_declarator(declarator)?))
}

#[cfg(test)]
mod tests {
    use super::may_exceed;

    #[test]
    fn only_private_arrays_count() {
        let small = "#include <a[9]>\nvoid f(int a[999]) { local float b[999]; float c[2] = {1, 2}, d = a[999]; return a[999]; }";
        assert!(may_exceed(small, 15) && !may_exceed(small, 16));
        let large = [
            "float a[3], b[10][10];",
            "#define A \\\n int a[101]\n",
            "float a[N];",
            "Body a[1];",
            "local int *a[101];",
        ];
        assert_eq!(large.map(|code| may_exceed(code, 800)), [true; 5]);
    }
}
