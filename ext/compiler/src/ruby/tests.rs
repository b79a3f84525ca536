//! Whole blocks, from their text to their C.

use super::*;
use crate::ir::Space;
use crate::proof::Shape;
use crate::target::Target;
use crate::types::Type;

fn buffer(ty: Type) -> Item {
    Item::Memory { space: Space::Global, element: Element::Number(ty), rank: 1 }
}

fn specialized(block: &str, arguments: &[Item], purpose: Purpose) -> Result<Specialization, Box<Refusal>> {
    let wrapping = ["proc do ".into(), "\nend".into()];
    let text = Text { file: "k.rb".into(), first_line: 1, lines: block.into(), block: 0..block.len(), wrapping };
    let code = Item::Function(Shared(Code::of_block(text, &[])?.into()), None);
    Specialization::new(Request {
        signature: [&[code], arguments].concat(),
        purpose,
        name: "run".into(),
        target: Target::gpu(),
    })
}

/// The kernel itself, on one line.
fn kernel(block: &str, arguments: &[Item], global: usize, leaves: &[u64]) -> String {
    let specialization = specialized(block, arguments, Purpose::Kernel).unwrap();
    let doubts = specialization.doubts(Shape { global: &[global], local: &[], offset: &[], arguments: leaves }, true);
    let source = specialization.kernel(&doubts).unwrap().source;
    source[source.find("kernel void").unwrap()..].split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_guarded_saxpy_is_what_a_person_would_write() {
    let (block, floats) = ("|a, x, y| i = global_id; y[i] += a * x[i] if i < y.size", buffer(Type::Float));
    let expected = "kernel void run(float a, global const float *x, global float *y, int y_size) { \
                    int i = (int)get_global_id(0); if (i < y_size) { y[i] += a * x[i]; } }";
    assert_eq!(kernel(block, &[Item::Real, floats.clone(), floats], 128, &[0, 0, 100, 0, 100]), expected);
}

#[test]
fn only_what_a_launch_leaves_in_doubt_is_checked_or_wide() {
    let text = |global, size| kernel("|x| x[global_id] = 1", &[buffer(Type::Uchar)], global, &[0, size]);
    let has = |text: String| ["orb_fault", "long)get_global_id"].map(|word| text.contains(word));
    assert_eq!(
        [text(8, 8), text(9, 8), text(1 << 32, 1 << 32)].map(has),
        [[false, false], [true, false], [false, true]]
    );
}

#[test]
fn jumps_become_c_s_own() {
    let block = "|x| k = 0; while k < 9; k += 1; next if x[k] == 0; break if x[k] > 5; x[k] = 0; end";
    let text = kernel(block, &[buffer(Type::Int)], 1, &[0, 10]);
    assert!(
        ["while (k < 9)", "k++;", "continue;", "break;"].iter().all(|it| text.contains(it)) && !text.contains("goto"),
        "{text}"
    );
}

#[test]
fn a_block_without_loops_is_a_formula() {
    let is_formula = |block| {
        let specialization = specialized(block, &[Item::Element(Type::Float)], Purpose::Element(None)).unwrap();
        let doubts = specialization.doubts(Shape { global: &[1], local: &[], offset: &[], arguments: &[0] }, true);
        specialization
            .calculation(&doubts)
            .unwrap()
            .formula
            .map(|formula| formula.iter().filter(|step| matches!(step, Step::Guard(..))).count())
    };
    let blocks = [
        "|v| next 0.0 if v < 0; v * 2",
        "|v| Math.sqrt(v)",
        "|v| v < 0 ? v : Math.sqrt(v)",
        "|v| v /= 2 while v > 1; v",
    ];
    assert_eq!(blocks.map(is_formula), [Some(0), Some(1), Some(0), None]);
}

#[test]
fn a_refusal_points_at_its_expression() {
    let refusal = specialized("|x|\n  x[0] = {}.size", &[buffer(Type::Int)], Purpose::Kernel).err().unwrap();
    assert_eq!((refusal.line, &*refusal.source_line, refusal.columns), (2, "  x[0] = {}.size", 9..11));
}
