//! A guarded read or write. Its pointer and indices are evaluated once, in their order, and its arithmetic stays one
//! expression, so that the compiler fuses the same products and sums.

use super::text::{STATE, Writer, address_of, block, type_holding};
use crate::c::tree::{Expression, Kind, Place, Root, Step, Write};
use crate::c::types::{Space, Type};

/// Some bytes at an offset from the start of a pointer's memory. All are C.
pub struct Reach {
    pub bounds: String,
    pub space: Space,
    pub offset: String,
    /// An index too large for the offset to be trusted, or 0.
    pub far: String,
}

impl Reach {
    pub fn from_pointer(pointer: &str, bounds: String, space: Space) -> Self {
        Self {
            offset: format!("({} - {bounds}.opencl_rb_base)", address_of(pointer, space)),
            bounds,
            space,
            far: "0".into(),
        }
    }

    pub fn advance(&mut self, index: &str, ty: &Type, stride: &str) {
        self.offset = format!("({} + (ulong){index} * {stride})", self.offset);
        if ty.integer().is_none_or(|ty| ty.bits > 32) {
            self.far = format!("({} | opencl_rb_far({index}))", self.far);
        }
    }

    pub fn check(&self, bytes: &str, site: usize, writes: bool) -> String {
        let Self { bounds, offset, far, .. } = self;
        format!("opencl_rb_fits({STATE}, {bounds}, {offset}, {bytes}, {far}, {})", 2 * site + usize::from(writes))
    }

    /// Fills a variable with the bytes that are in range, and zeros.
    pub fn salvage(&self, variable: &str) -> String {
        let Self { bounds, space, offset, far } = self;
        let function = format!("opencl_rb_salvage{}", space.qualifier());
        format!(
            "{function}((uchar *)&{variable}, sizeof {variable}, {bounds}.opencl_rb_base, {far} ? 0 : {bounds}.opencl_rb_size, {offset});"
        )
    }
}

/// A place whose operands are held in variables.
struct Held {
    declarations: String,
    /// Assignments, each followed by a comma.
    evaluation: String,
    /// Without a vector's components.
    object: String,
    reach: Reach,
}

impl Writer<'_> {
    pub fn guarded_access(&mut self, expression: &Expression) -> Option<String> {
        let guarded_site = |place: &Place| place.site.filter(|&site| self.guarded[site]);
        match &expression.kind {
            Kind::Read(place) => self.guarded_read(place, guarded_site(place)?),
            Kind::Write(write) => self.guarded_write(write, guarded_site(&write.place)?),
            Kind::Call(call) if call.touches.iter().any(|touch| self.guarded[touch.site]) => self.guarded_call(call),
            _ => None,
        }
    }

    fn hold(&mut self, place: &Place) -> Option<Held> {
        let mut held = match &place.root {
            Root::Variable(variable) => {
                let (object, bounds) =
                    (self.tree.variables[*variable].name.clone(), self.bounds_of_variable(*variable)?);
                let reach = Reach { bounds, space: place.space, offset: "0UL".into(), far: "0".into() };
                Held { declarations: String::new(), evaluation: String::new(), object, reach }
            }
            Root::Pointer(pointer) => {
                let ((text, bounds), object) = (self.written(pointer), self.new_name());
                Held {
                    declarations: format!("{} {object}; ", type_holding(&self.original(pointer))),
                    evaluation: format!("{object} = {text}, "),
                    reach: Reach::from_pointer(&object, bounds?, place.space),
                    object,
                }
            }
            Root::Temporary(_) => return None,
        };
        for step in &place.steps {
            match step {
                Step::Index(index, _) => {
                    let ((text, _), name) = (self.written(index), self.new_name());
                    held.declarations += &format!("long {name}; ");
                    held.evaluation += &format!("{name} = {text}, ");
                    held.object += &format!("[{name}]");
                    held.reach.advance(&name, &index.ty, &format!("sizeof({})", held.object));
                }
                Step::Field(name, _) => {
                    held.reach.offset =
                        format!("({} + __builtin_offsetof(__typeof__({}), {name}))", held.reach.offset, held.object);
                    held.object += &format!(".{name}");
                }
            }
        }
        Some(held)
    }

    fn guarded_read(&mut self, place: &Place, site: usize) -> Option<String> {
        let (Held { declarations, evaluation, object, reach }, value) = (self.hold(place)?, self.new_name());
        let (ty, fits) = (type_holding(&object), reach.check(&format!("sizeof({object})"), site, false));
        let otherwise = match place.ty {
            Type::Integer(_) | Type::Scalar(_) | Type::Pointer(..) => "0".into(),
            _ => block(&format!("{ty} opencl_rb_part; {} opencl_rb_part;", reach.salvage("opencl_rb_part"))),
        };
        let read = format!("{declarations}{ty} {value} = ({evaluation}{fits}) ? {object} : {otherwise}; {value};");
        Some(format!("({}{})", block(&read), place.components))
    }

    /// The operator acts on a private copy, which is stored only if it fits.
    fn guarded_write(&mut self, write: &Write, site: usize) -> Option<String> {
        let Held { declarations, evaluation, object, reach } = self.hold(&write.place)?;
        let (target, [copy, fits, result]) =
            (object.clone() + &write.place.components, [(); 3].map(|()| self.new_name()));
        let (ty, check) = (type_holding(&target), reach.check(&format!("sizeof({object})"), site, true));
        let load =
            if write.operator.is_some() { format!("{copy} = {fits} ? {target} : ({ty})0, ") } else { String::new() };
        let (place, operator) = (format!("(*({evaluation}{fits} = {check}, {load}&{copy}))"), write.spelling);
        let operation = match operator {
            "++" | "--" if write.gives_old_value => format!("{place}{operator}"),
            "++" | "--" => format!("{operator}{place}"),
            _ => format!("{place} {operator} {}", self.written(&write.value).0),
        };
        let store = format!("{ty} {result} = ({operation}); if ({fits}) {target} = {copy}; {result};");
        Some(block(&format!("{declarations}{ty} {copy}; bool {fits}; {store}")))
    }
}
