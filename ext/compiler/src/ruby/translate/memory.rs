//! Indices, and the reading and writing of elements, fields and lanes.

use std::rc::Rc;

use super::integers::not_negative;
use super::kinds::{Kind, TRUTH};
use super::sites::{constant, unlikely};
use super::state::{Flow, Origin, Site, Translator};
use super::value::{Fixed, Group, Memory, NIL, Owner, Part, Shape, Value};
use crate::faults::Complaint;
use crate::ir::{Claim, Expr, Space, Statement, Ty};
use crate::operations::Op;
use crate::ruby::passes::versions::Check;
use crate::ruby::signature::{Element, Form, LONGEST_ARRAY};
use crate::types::Type;

pub const LANES: [&str; 4] = ["x", "y", "z", "w"];

impl Element {
    /// As the IR has it. That of a struct means nothing.
    pub(super) fn ty(&self) -> Ty {
        match self {
            Self::Number(ty) => ty.storage().into(),
            Self::Vector(scalar, lanes) => Ty { scalar: *scalar, lanes: *lanes },
            Self::Complex(scalar) => Ty { scalar: *scalar, lanes: 2 },
            Self::Array(element, _) => element.ty(),
            Self::Record(_) | Self::Unsupported(_) => Type::Uchar.into(),
        }
    }
}

impl Part {
    /// The same part of it and of its home.
    fn inner(&self, element: &Element, is_doubtful: bool, place: &impl Fn(&Expr) -> Expr) -> Self {
        let home = self.home.as_ref().map(|home| home.inner(element, is_doubtful, place).into());
        Self {
            place: place(&self.place),
            element: element.clone(),
            root: self.root,
            home,
            is_doubtful: self.is_doubtful || is_doubtful,
        }
    }
}

impl<'a> Translator<'a> {
    pub fn loads_ahead(&self) -> bool {
        self.request.target.kind == crate::target::Kind::Gpu
    }

    /// The index from the start, and whether it was checked.
    pub fn position(&mut self, index: &Value<'a>, size: &Value<'a>, complaint: Complaint) -> Flow<(Expr, bool)> {
        if !index.is_integer() {
            let advice = match index {
                Value::Group(Group { form: Form::Range { .. }, .. }) => {
                    "Loop over the range, as in (a...b).sum { |k| x[k] }."
                }
                _ if index.is_real() => "Use to_i, floor or round.",
                _ => "Pass one Integer for each axis.",
            };
            return self.refuse(format!("an index is an Integer, and this is {}. {advice}", self.describe(index)));
        }
        let (given, size) = (self.expression(index)?, self.expression(size)?);
        let (site, is_natural) = self.new_site(Site::Fitting);
        let given = self.marked(site, not_negative(), given);
        let (site, is_within) = self.new_site(Site::Fault);
        let given = self.marked(site, Claim::Indexes(size.clone()), given);
        let is_checked = !is_within && self.doubts.is_some_and(|doubts| doubts.checks_indices);
        let (own, are_ints) =
            (given.ty().scalar, [&given, &size].iter().all(|it| Type::Int.holds(it.ty().scalar.range())));
        let (is_natural, ty) = (is_natural || !own.is_signed(), if are_ints { Type::Int } else { Type::Long });
        if self.is_study() || (is_natural && !is_checked) {
            return Ok((given, false));
        }
        let (given, size) = (self.cast(given, if own.is_signed() || are_ints { ty } else { own }), self.cast(size, ty));
        if !is_checked {
            let given = self.pinned("index", given);
            let is_negative = given.with(Op::Less, &constant(ty, 0));
            return Ok((
                if let Value::Integer(_) = index { size + given } else { is_negative.choose(&(&given + size), &given) },
                false,
            ));
        }
        let index = self.pinned("index", given);
        let at = if is_natural && !self.loads_ahead() { index.clone() } else { self.temporary("at", index.clone()) };
        let mut slow = self.failure(complaint, &[index.clone(), size.clone()]);
        if !is_natural {
            // One comparison finds both a bad index and a negative one, which are rare.
            let is_bad =
                index.with(Op::AtLeast, &constant(ty, 0)).or(&index.with(Op::Less, &(constant(ty, 0) - &size)));
            slow = vec![Statement::If {
                condition: is_bad,
                then: slow,
                otherwise: vec![Statement::Assign(at.clone(), &at + &size)],
            }];
        }
        let condition = unlikely(index.cast(ty.unsigned()).with(Op::AtLeast, &size.cast(ty.unsigned())));
        self.emit(Statement::when(condition.clone(), slow));
        self.pass.body.checks.push(Check { index, at: at.clone(), size, condition });
        Ok((at, true))
    }

    /// A row, or an element that has not been read.
    pub fn locate(&mut self, memory: &Memory, indices: &[Value<'a>], writes: bool) -> Flow<Value<'a>> {
        let (root, Memory { mut depth, mut offset, .. }) = (self.root(memory.root), memory.clone());
        let (rank, mut is_doubtful) = (root.sides.len(), offset.is_some());
        if indices.len() > rank - depth || (indices.is_empty() && depth < rank) {
            let (axes, given) = (rank - depth, indices.len());
            let advice = if axes == 1 && given > 1 { " For more axes, pass an NDArray." } else { "" };
            return self.refuse(format!(
                "{} takes {axes} {}, not {given}.{advice}",
                root.name,
                if axes == 1 { "index" } else { "indices" }
            ));
        }
        for index in indices {
            let complaint = Complaint::Index { name: root.name.clone(), axis: (depth, rank), writes };
            let (at, is_checked) = self.position(index, &root.sides[depth], complaint)?;
            let at = if rank == 1 { at } else { self.cast(at, root.index) };
            let side = self.converted(&root.sides[depth], root.index)?;
            (offset, depth) = (Some(offset.map_or(at.clone(), |offset| offset * side + at)), depth + 1);
            is_doubtful |= is_checked;
        }
        if depth < rank {
            return Ok(Value::Memory(Memory { root: memory.root, depth, offset }));
        }
        let mut offset = offset.unwrap_or(0.into());
        if !matches!(root.element, Element::Number(_)) {
            offset = self.steadied("index", offset);
        }
        let place = Expr::Element(root.declaration.variable.clone(), offset.into());
        Ok(Value::Part(
            Part { place, element: root.element.clone(), root: Some(memory.root), home: None, is_doubtful }.into(),
        ))
    }

    /// A field, an item or a lane, if the call names one.
    pub fn part_of(
        &mut self,
        part: &Part,
        name: &str,
        arguments: &[Value<'a>],
        writes: bool,
    ) -> Flow<Option<Value<'a>>> {
        let lane = |lanes: usize| match (name, arguments) {
            ("[]", [Value::Integer(at)]) => usize::try_from(if *at < 0 { at + lanes as i128 } else { *at }).ok(),
            (_, []) => LANES.iter().position(|lane| *lane == name),
            _ => None,
        };
        let inner = match (&part.element, name, arguments) {
            (Element::Record(record), ..) => {
                let wanted =
                    if let ("[]", [Value::Fixed(Fixed::Symbol(field))]) = (name, arguments) { field } else { name };
                let Some((field, element)) = record.fields.iter().find(|field| field.0 == wanted) else {
                    return Ok(None);
                };
                part.inner(element, false, &|place| {
                    Expr::Field(place.clone().into(), field.as_str().into(), element.ty())
                })
            }
            (Element::Array(element, length), "[]", [index]) => {
                let name =
                    if let Expr::Field(_, name, _) = &part.place { name.to_string() } else { "the field".into() };
                let complaint = Complaint::Index { name, axis: (0, 1), writes };
                let (at, is_checked) = self.position(index, &Value::Integer(*length as i128), complaint)?;
                let at = self.steadied("index", at);
                part.inner(element, is_checked, &|place| Expr::Item([place.clone(), at.clone()].into()))
            }
            (Element::Vector(ty, lanes), ..) => {
                let Some(lane) = lane(*lanes).filter(|lane| lane < lanes) else { return Ok(None) };
                part.inner(&Element::Number(*ty), false, &|place| Expr::Lane(place.clone().into(), lane))
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::Part(inner.into())))
    }

    /// What a place holds now, or what a sequence comes to.
    pub fn settled(&mut self, value: Value<'a>) -> Flow<Value<'a>> {
        match &value {
            Value::Part(part) => self.load(part),
            Value::Sequence(_) => self.realized(&value),
            Value::Memory(memory) => {
                let Origin::Copy(owner) = self.root(memory.root).origin else { return Ok(value) };
                let rows = self.spread(value)?;
                Ok(Value::Group(Group { form: Form::Array, items: rows.into(), owner }))
            }
            _ => Ok(value),
        }
    }

    fn load(&mut self, part: &Rc<Part>) -> Flow<Value<'a>> {
        let (place, is_guarded) = (part.place.clone(), part.is_doubtful && self.outlives_faults());
        Ok(match &part.element {
            &Element::Number(ty) => {
                self.supported(ty)?;
                let sort = part.root.and_then(|root| self.root(root).sort).unwrap_or(Kind::Typed(ty).into());
                let mut value =
                    if is_guarded { self.has_failed().choose(&constant(ty.storage(), 0), &place) } else { place };
                if let (Kind::Literal(least, most), true) = (sort.kind, self.is_study()) {
                    value = value.with(Op::Maximum, &constant(ty, least)).with(Op::Minimum, &constant(ty, most));
                }
                Value::number(value.cast(ty), sort)
            }
            &Element::Vector(ty, _) | &Element::Complex(ty) => {
                let (name, lanes) = (self.hinted("lanes"), part.element.ty().lanes);
                let copy = Expr::Variable(self.variable(&name, place.ty()));
                self.emit_guarded(is_guarded, Statement::Assign(copy.clone(), place));
                match (self.lanes_of(&copy, ty, lanes)?, &part.element) {
                    (Value::Group(parts), Element::Complex(_)) => Value::Group(Group { form: Form::Complex, ..parts }),
                    (vector, _) => vector,
                }
            }
            Element::Record(_) if matches!(place, Expr::Variable(_)) => Value::Part(part.clone()),
            Element::Record(_) if part.home.is_some() => Value::Part(part.clone()),
            Element::Record(record) => {
                let name = self.hinted(&record.name.to_lowercase());
                let Value::Part(copy) = self.variables_for(&Shape::Record(record.clone()), &name) else {
                    return Ok(NIL);
                };
                self.emit_guarded(is_guarded, Statement::Assign(copy.place.clone(), place));
                Value::Part(Part { home: part.root.map(|_| part.clone()), ..(*copy).clone() }.into())
            }
            Element::Array(element, length) if *length <= LONGEST_ARRAY => {
                let item =
                    |at: usize| part.inner(element, false, &|place| Expr::Item([place.clone(), at.into()].into()));
                let items = (0..*length).map(|at| self.load(&item(at).into())).collect::<Flow<_>>()?;
                Value::Group(Group { form: Form::Array, items, owner: Owner::Others })
            }
            Element::Array(..) => return self.refuse("this field is too long to be read whole. Index it."),
            Element::Unsupported(name) => return self.refuse_element(name),
        })
    }

    pub fn lanes_of(&self, vector: &Expr, ty: Type, lanes: usize) -> Flow<Value<'a>> {
        let lane = |lane| Value::number(Expr::Lane(vector.clone().into(), lane), Kind::Typed(ty));
        self.supported(ty).map(|_| Value::group(Form::Vector, (0..lanes).map(lane)))
    }

    fn refuse_element<T>(&self, name: &str) -> Flow<T> {
        self.refuse(format!(
            "a kernel in Ruby has no elements of :{name}. Cast an array first, or pass a buffer `as` another type."
        ))
    }

    /// `None` for an image, or for an Array that is yet to be made changeable.
    pub fn place_to_write(
        &mut self,
        receiver: &Value<'a>,
        name: &str,
        indices: &[Value<'a>],
    ) -> Flow<Option<Value<'a>>> {
        let place = match (receiver, name) {
            (Value::Memory(memory), "[]") => Some(self.locate(memory, indices, true)?),
            (Value::Part(part), _) => self.part_of(part, name, indices, true)?,
            (Value::Fixed(Fixed::Image(_)), "[]") => return Ok(None),
            (Value::Group(Group { form: Form::Array, owner, .. }), "[]") => {
                return self.note_change(*owner).map(|()| None);
            }
            (Value::Group(Group { form: Form::Vector, .. }), _) => {
                return self.refuse("a vector does not change. Make a new one, as in vector(v.x, 0.0, v.z).");
            }
            _ => None,
        };
        place.map_or_else(|| self.refuse_method(Some(receiver), &format!("{name}=")), |place| Ok(Some(place)))
    }

    pub fn write(&mut self, receiver: &Value<'a>, name: &str, indices: &[Value<'a>], value: Value<'a>) -> Flow<()> {
        match (self.place_to_write(receiver, name, indices)?, receiver) {
            (Some(Value::Part(part)), _) => self.store(&part, &value),
            (Some(Value::Memory(row)), _)
                if !matches!(self.root(row.root).origin, Origin::Argument | Origin::Local) =>
            {
                self.store_row(&row, &value)
            }
            (Some(row), _) => {
                self.refuse(format!("this is {}. Assign to its elements one by one.", self.describe(&row)))
            }
            (None, Value::Fixed(Fixed::Image(image))) => self.write_pixel(*image, indices, &value),
            (None, _) => Ok(()),
        }
    }

    /// Notes a write, and gives the space that it goes to.
    pub fn written(&mut self, part: &Part) -> Flow<Space> {
        let Some(key) = part.root.or(part.home.as_ref().and_then(|home| home.root)) else {
            return self.refuse("this struct is a copy. Change the buffer's own element, as in bodies[i].mass = 0.");
        };
        let root = self.root(key);
        match root.origin {
            Origin::Argument => self.require_kernel("write to memory")?,
            Origin::Copy(owner) => self.note_change(owner)?,
            _ => {}
        }
        self.pass.written.insert(key);
        self.pass.changes += 1;
        Ok(root.declaration.space)
    }

    pub fn store(&mut self, part: &Part, value: &Value<'a>) -> Flow<()> {
        let space = self.written(part)?;
        if let Some(key) = part.root.filter(|&key| self.root(key).sort.is_some()) {
            self.widen(key, self.shape_of(value)?, Some(&self.root(key).name))?;
            if self.pass.has_widened {
                return Ok(());
            }
        }
        let value = match (&part.element, value) {
            (Element::Array(element, length), _) => {
                let items = self.steady(value, "item");
                return self.items(&items, *length)?.iter().enumerate().try_for_each(|(at, item)| {
                    self.store(
                        &part.inner(element, false, &|place| Expr::Item([place.clone(), at.into()].into())),
                        item,
                    )
                });
            }
            (Element::Record(record), Value::Part(other)) if other.element == Element::Record(record.clone()) => {
                other.place.clone()
            }
            (Element::Record(record), _) => {
                return self.refuse(format!(
                    "this takes a {}, not {}. Assign to its fields.",
                    record.name,
                    self.describe(value)
                ));
            }
            (Element::Number(ty), _) => self.stored(value, *ty)?,
            (Element::Vector(ty, lanes), _) => self.stored_lanes(value, *ty, *lanes)?,
            (&Element::Complex(ty), Value::Group(Group { form: Form::Complex, items, .. })) => {
                Expr::Lanes(items.iter().map(|item| self.stored(item, ty)).collect::<Flow<_>>()?)
            }
            (&Element::Complex(ty), _) => Expr::Lanes([self.stored(value, ty)?, constant(ty, 0)].into()),
            (Element::Unsupported(name), _) => return self.refuse_element(name),
        };
        let is_unsafe = part.is_doubtful || space == Space::Global;
        self.emit_guarded(is_unsafe, Statement::Assign(part.place.clone(), value));
        if let Some(home) = &part.home {
            self.emit_guarded(is_unsafe || home.is_doubtful, Statement::Assign(home.place.clone(), part.place.clone()));
        }
        Ok(())
    }

    fn items(&mut self, value: &Value<'a>, count: usize) -> Flow<Vec<Value<'a>>> {
        let is_list = value.list().is_some() || matches!(value, Value::Memory(_));
        match if is_list { Some(self.spread(value.clone())?) } else { None } {
            Some(items) if items.len() == count => Ok(items),
            _ => self
                .refuse(format!("this takes {count} values, in a vector or an Array; not {}.", self.describe(value))),
        }
    }

    pub fn stored_lanes(&mut self, value: &Value<'a>, ty: Type, lanes: usize) -> Flow<Expr> {
        Ok(Expr::Lanes(self.items(value, lanes)?.iter().map(|item| self.stored(item, ty)).collect::<Flow<_>>()?))
    }

    /// As an array's assignment has it: a computed integer wraps, one of Ruby's must fit, and a real is refused.
    pub fn stored(&mut self, value: &Value<'a>, ty: Type) -> Flow<Expr> {
        match (value.sort().map(|sort| sort.kind), self.supported(ty)?) {
            (Some(TRUTH), Type::Bool) => return self.converted(value, Type::Uchar),
            (_, Type::Bool) => {
                return self
                    .refuse(format!("this takes true or false, not {}. Compare it with 0.", self.describe(value)));
            }
            (Some(kind), _) if kind.is_real() && !ty.is_real() => {
                return self.refuse(format!(
                    "{} does not fit {}. Use to_i, floor or round.",
                    kind.describe(),
                    Kind::Typed(ty).describe()
                ));
            }
            (Some(Kind::Literal(least, most)), _) if ty.is_integer() && !ty.holds((least, most)) => {
                let worst = if ty.holds((most, most)) { least } else { most };
                return self.refuse(format!("{worst} is out of range for {ty}. To wrap it, write cast(:{ty}, value)."));
            }
            _ => self.sort_of(value)?,
        };
        let value = self.fitted(value, ty)?;
        Ok(self.cast(value, ty))
    }
}
