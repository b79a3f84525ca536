//! Which launches are proved, and what is listed as unchecked.

use std::sync::Arc;

use super::images::STAYS_WITHIN;
use super::predefined::Predefined;
use super::preprocess::Texts;
use super::{Study, Unit};
use crate::proof::{SIDE_BITS, Shape};

fn study(helpers: &str, body: &str) -> Study {
    study_of(&format!("{helpers}\nkernel void k(global float *x, int n) {{ int i = get_global_id(0); {body} }}"))
}

fn study_of(code: &str) -> Study {
    let unit = Unit::read(&Texts { code: code.into(), headers: Vec::new() }, &Predefined::default(), 64).unwrap();
    Study::of(&Arc::new(unit), "k").unwrap()
}

/// The fewest elements of `x` for which 64 by 2 work-items, in groups of 16, are proved with `n` at 50.
fn elements_needed(body: &str) -> Option<u64> {
    let study = study("int within(int v, int n) { return v < 0 ? 0 : v >= n ? n - 1 : v; }", body);
    let holds = |elements: &u64| {
        study.proof.holds(Shape { global: &[64, 2], local: &[16, 1], offset: &[], arguments: &[4 * elements, 50] })
    };
    (0..5000).find(holds)
}

#[test]
fn the_usual_kernels_are_proved_for_just_the_memory_that_they_need() {
    for (body, elements) in [
        ("x[i] = 1;", 64),
        ("int2 at = { i, 3 }; x[at.x * at.y] = 1;", 190),
        ("if (i < n) x[i] = 1;", 50),
        ("int at = get_global_id(1) * n + i; if (i >= n) return; x[at] = 1;", 100),
        ("if (i > 0 && i + 1 < n) x[i] = x[i - 1] + x[i + 1];", 50),
        ("if ((uint)(i - 3) < (uint)n) x[i - 3] = 1;", 50),
        ("for (int k = 0; k < n; k++) x[i * n + k] = 1;", 3200),
        ("for (size_t k = i; k < n; k += get_global_size(0)) x[k] = 1;", 50),
        ("for (int k = n - 1; k >= 0; k--) x[k] = 1;", 50),
        (
            "local float t[16]; int l = get_local_id(0); for (int s = get_local_size(0) / 2; s > 0; s >>= 1) if (l < s) t[l] += t[l + s];",
            0,
        ),
        ("x[get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1;", 64),
        ("x[within(i - 9, n)] = x[clamp(i + 9, 0, n - 1)];", 50),
        ("x[(uchar)x[0]] = x[(uint)x[1] % n];", 256),
        ("vstore4(vload4(i, x), i, x + 1);", 257),
        ("typedef struct { char c; float4 v; } S; ((global S *)x)[i].v.x = 1;", 512),
        ("uint k = i; while (k >= n) k -= n; x[k] = 1;", 50),
        ("if (n > 99) x[i] = 1;", 0),
    ] {
        assert_eq!(elements_needed(body), Some(elements), "{body}");
    }
}

#[test]
fn what_may_stray_is_never_proved() {
    for body in [
        "x[i - 1] = 1;",
        "x[(int)x[0]] = 1;",
        "if (i * 100000000 < n) x[i * 100000000] = 1;",
        "for (int k = 0; k != n; k += 3) x[k] = 1;",
        "for (int k = 0; k < n; k += n - 51) x[k] = 1;",
        "for (char k = 0; k < 3 * n; k++) x[k] = 1;",
        "int k = 0, *p = &k; *p = -1; x[k] = 1;",
        "int k = 0; again: x[k] = 1; if (--k > -9) goto again;",
        "uint k = x[1]; while (k >= n) k = x[0]; x[k] = 1;",
        "float a[4]; a[i & 4] = 1;",
    ] {
        assert_eq!(elements_needed(body), None, "{body}");
    }
}

/// The narrowest image of two rows for which 64 by 2 work-items are proved, with that sampler and `n` at 50.
fn columns_needed(body: &str, sampler: u64) -> Option<u64> {
    let study = study_of(&format!(
        "const sampler_t OPEN = CLK_FILTER_NEAREST, EDGE = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
         float4 at(image2d_t from, sampler_t how, int2 where) {{ return read_imagef(from, how, where); }}
         kernel void k(read_write image2d_t a, sampler_t s, int n) {{
           int x = get_global_id(0), y = get_global_id(1); int2 p = (int2)(x, y); {body} }}"
    ));
    let holds = |columns: &u64| {
        let arguments = &[1 << SIDE_BITS[0] | (columns - 1), sampler, 50];
        study.proof.holds(Shape { global: &[64, 2], local: &[], offset: &[], arguments })
    };
    (1..200).find(holds)
}

#[test]
fn pixels_are_proved_for_just_the_image_that_they_need() {
    for (body, columns) in [
        ("write_imagef(a, p, read_imagef(a, (int2)(x, 1)));", Some(64)),
        ("if (p.x < n) write_imagef(a, p, 0);", Some(50)),
        ("if (x < get_image_width(a)) write_imagef(a, p, 0);", Some(1)),
        ("int2 size = get_image_dim(a); if (p.x >= size.x) return; write_imagef(a, p, 0);", Some(1)),
        ("int2 q = { 2 * x, y }; write_imagef(a, q + (int2)(3, 0), 0);", Some(130)),
        ("for (int k = 0; k < 3; k++) at(a, OPEN, p + (int2)(k, 0));", Some(66)),
        ("at(a, EDGE, p - 9); read_imagef(a, CLK_FILTER_LINEAR, (float2)n);", Some(1)),
        ("at(a, s, p);", Some(64)),
        ("write_imagef(a, p + 1, 0);", None),
        ("write_imagef(a, (int2)((0, x)), 0);", None),
        ("write_imagef(a, p.yx, 0);", None),
        ("p.y += 2; write_imagef(a, p, 0);", None),
        ("for (int k = 0; k < 2; k++) { write_imagef(a, p, 0); p[1]++; }", None),
        ("for (int k = 0; k < 2; k++) { write_imagef(a, p, 0); p += 1; }", None),
        ("if (x == 9) p = -p; write_imagef(a, p, 0);", None),
        ("read_imagef(a, OPEN, (float2)n);", None),
    ] {
        assert_eq!(columns_needed(body, 0), columns, "{body}");
    }
    assert_eq!(columns_needed("at(a, s, p - 9);", STAYS_WITHIN), Some(1));
}

#[test]
fn only_what_the_kernel_reaches_is_listed() {
    let helpers = "void never(global float **p) { **p = 1; }\nvoid put(global float *p) { *p = 1; }";
    assert!(study(helpers, "put(x);").unchecked.is_empty());
    let unchecked = study(helpers, "put(x); put((global float *)(size_t)n);").unchecked;
    assert_eq!(unchecked.iter().map(|it| it.location.as_ref().map(|it| it.line)).collect::<Vec<_>>(), [Some(2)]);
}
