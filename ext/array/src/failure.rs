//! A block's fault, as the error that a wait raises.

use opencl_rb_compiler::faults::{Complaint, Fault, Template};
use opencl_rb_compiler::types::{Constant, Type};
use opencl_rb_core::driver::error::{Formatted, Overrun, Shown};

pub fn formatted(template: &Template, values: &[Constant]) -> Formatted {
    let shown = |value: &Constant| match (value.as_real(), value.ty) {
        (Some(real), _) => Shown::Real(real),
        (_, Type::Bool) => Shown::Truth(value.bits != 0),
        (_, ty) => Shown::Integer(ty.wrapped(value.bits.into())),
    };
    Formatted { format: template.format.clone(), values: values.iter().map(shown).collect() }
}

/// `subject` is the kernel's name, and `item` says where among its work-items.
pub fn overrun(fault: &Fault, details: [u64; 2], subject: &str, item: &str) -> Overrun {
    let template = fault.message(details, subject, item);
    let (argument, raised) = match &fault.complaint {
        Complaint::Index { name, .. } => (name.clone(), None),
        Complaint::Raise { class, .. } => {
            (String::new(), Some((class.clone(), formatted(&template, &template.values(&details)))))
        }
    };
    Overrun {
        message: template.format.replace("%%", "%"),
        kernel: subject.into(),
        argument,
        index: details[0] as i64,
        size: details[1],
        work_item: Vec::new(),
        file: Some(fault.file.clone()),
        line: fault.line.try_into().ok(),
        raised,
    }
}
