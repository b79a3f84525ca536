//! Ruby's names as C's. One that OpenCL C has a use for gets an underscore after it.

use std::rc::Rc;

use crate::c::predefined::may_be_predefined;
use crate::operations::Op;
use crate::ruby::signature::Element;

const LONGEST: usize = 48;
const TAKEN: &str = "asm auto bool break case complex const constant continue default do else enum extern false for \
    generic global goto half if imaginary inline kernel local main pipe private quad read_only read_write register \
    restrict return signed sizeof static struct switch true typedef typeof uniform union unsigned vec_step void \
    volatile while write_only abs_diff all any barrier bitselect clamp cross ctz distance dot fabs fract frexp ilogb \
    isequal isgreater isgreaterequal isless islessequal islessgreater isnormal isnotequal isordered isunordered ldexp \
    length lgamma_r mad mad24 mad_hi mad_sat max mem_fence memcpy memmove memset min modf mul24 nan normalize pown \
    prefetch printf remquo rootn select shuffle shuffle2 sincos smoothstep step to_global to_local to_private upsample \
    linux unix";
const TAKEN_STARTS: &str = "as_ async_ atom_ atomic_ cl_ clk_ convert_ enqueue_ fast_ get_ half_ memory_ native_ \
    opencl_rb orb pocl_ read_ sub_group_ vload vstore wait_group work_group_ write_";

/// `is_free` says whether no other thing has it.
pub fn in_c(wanted: &str, is_free: impl Fn(&str) -> bool) -> Rc<str> {
    let letters = wanted.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).take(LONGEST);
    let mut stem = letters.collect::<String>().trim_matches('_').to_owned();
    if !stem.starts_with(|first: char| first.is_ascii_alphabetic()) {
        stem.insert(0, 'v');
    }
    if is_taken(&stem) {
        stem.push('_');
    }
    let numbered = (2..).map(|number| format!("{}_{number}", stem.trim_end_matches('_')));
    [stem.clone()].into_iter().chain(numbered).find(|name| is_free(name)).unwrap_or_default().into()
}

fn is_taken(name: &str) -> bool {
    let without_lanes = name.trim_end_matches(|last: char| last.is_ascii_digit());
    TAKEN.split(' ').any(|word| word == name || (word == without_lanes && ["half", "bool", "quad"].contains(&word)))
        || TAKEN_STARTS.split(' ').any(|start| name.starts_with(start))
        || name.ends_with("_t")
        || !matches!(Element::named(without_lanes), Element::Unsupported(_))
        || Op::ALL.iter().any(|op| op.row().name == name)
        || (name.starts_with(char::is_uppercase) && may_be_predefined(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_unless_c_or_another_variable_has_it() {
        let names = ["row", "float4", "local", "M_PI", "@scale", "_1", "größe", "empty?", "x"];
        let expected = ["row", "float4_", "local_", "M_PI_", "scale", "v1", "gr__e", "empty", "x_2"];
        assert_eq!(names.map(|name| in_c(name, |it| it != "x").to_string()), expected);
    }
}
