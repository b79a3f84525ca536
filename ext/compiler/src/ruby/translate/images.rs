//! Pixels. An image is indexed x first, and a kernel either reads it or writes it.

use super::sites::constant;
use super::state::{Flow, Translator};
use super::value::{Fixed, Key, Value};
use crate::faults::Complaint;
use crate::ir::{Expr, Statement, Ty};
use crate::types::Type;

pub const METHODS: [&str; 7] = ["[]", "sample", "size", "width", "height", "depth", "layers"];

impl<'a> Translator<'a> {
    pub fn image_method(&mut self, key: Key, name: &str, arguments: &[Value<'a>]) -> Flow<Option<Value<'a>>> {
        let root = self.root(key);
        let is_array = root.image.as_ref().is_some_and(|image| image.type_name.contains("array"));
        let (sides, layers) = root.sides.split_at(root.sides.len() - usize::from(is_array));
        let side = |axis: usize| sides.get(axis).cloned().unwrap_or(Value::Integer(1));
        Ok(Some(match (name, arguments) {
            ("size", []) => Value::array(sides.to_vec()),
            ("width", []) => side(0),
            ("height", []) => side(1),
            ("depth", []) => side(2),
            ("layers", []) => layers.first().cloned().unwrap_or(Value::Fixed(Fixed::Nil)),
            ("[]", indices) => {
                let (at, is_doubtful) = self.pixel(key, indices, false)?;
                self.read_pixel(key, vec![at], is_doubtful)?
            }
            ("sample", [Value::Fixed(Fixed::Sampler(sampler)), coordinates @ ..])
                if coordinates.len() == root.sides.len() =>
            {
                let reals = coordinates.iter().map(|it| self.sort_of(it).and_then(|_| self.converted(it, Type::Float)));
                let at = packed(reals.collect::<Flow<_>>()?);
                self.read_pixel(key, vec![(&self.root(*sampler).declaration.variable).into(), at], false)?
            }
            ("sample", _) => {
                return self.refuse(format!("sample takes a sampler, and then {} coordinates.", root.sides.len()));
            }
            _ => return Ok(None),
        }))
    }

    fn pixel(&mut self, key: Key, indices: &[Value<'a>], writes: bool) -> Flow<(Expr, bool)> {
        let (root, mut coordinates, mut is_doubtful) = (self.root(key), Vec::new(), false);
        if indices.len() != root.sides.len() {
            return self.refuse(format!(
                "{} takes {} coordinates, x first; not {}.",
                root.name,
                root.sides.len(),
                indices.len()
            ));
        }
        for (axis, (index, side)) in indices.iter().zip(&root.sides).enumerate() {
            let complaint = Complaint::Index { name: root.name.clone(), axis: (axis, indices.len()), writes };
            let (at, is_checked) = self.position(index, side, complaint)?;
            coordinates.push(self.cast(at, Type::Int));
            is_doubtful |= is_checked;
        }
        Ok((packed(coordinates), is_doubtful))
    }

    /// Gives the name of the built-in function, its first argument, and the type of the channels.
    fn access(&mut self, key: Key, writes: bool) -> Flow<(String, Expr, Type)> {
        let (root, pass) = (self.root(key), &mut self.pass);
        if writes { &mut pass.written } else { &mut pass.read_images }.insert(key);
        if pass.written.contains(&key) && pass.read_images.contains(&key) {
            return self.refuse(format!(
                "a kernel cannot both read and write the image {}. Write to a second one.",
                root.name
            ));
        }
        let ty = root.element.ty().scalar;
        let suffix = if ty.is_real() {
            "f"
        } else if ty.is_signed() {
            "i"
        } else {
            "ui"
        };
        Ok((
            format!("{}_image{suffix}", if writes { "write" } else { "read" }),
            (&root.declaration.variable).into(),
            ty,
        ))
    }

    fn read_pixel(&mut self, key: Key, operands: Vec<Expr>, is_doubtful: bool) -> Flow<Value<'a>> {
        let ((function, image, scalar), name) = (self.access(key, false)?, self.hinted("pixel"));
        let ty = Ty { scalar, lanes: 4 };
        let pixel = Expr::Variable(self.variable(&name, ty));
        self.emit_guarded(
            is_doubtful,
            Statement::Assign(pixel.clone(), Expr::built_in(&function, &[vec![image], operands].concat(), ty)),
        );
        self.lanes_of(&pixel, scalar, 4)
    }

    pub fn write_pixel(&mut self, key: Key, indices: &[Value<'a>], colour: &Value<'a>) -> Flow<()> {
        let ((at, _), (function, image, ty)) = (self.pixel(key, indices, true)?, self.access(key, true)?);
        let colour = self.stored_lanes(colour, ty, 4)?;
        self.pass.changes += 1;
        self.emit_guarded(true, Statement::Evaluate(Expr::built_in(&function, &[image, at, colour], Type::Int)));
        Ok(())
    }
}

/// Three coordinates take a vector of four.
fn packed(mut coordinates: Vec<Expr>) -> Expr {
    coordinates.extend((coordinates.len() == 3).then(|| constant(coordinates[0].ty().scalar, 0)));
    if coordinates.len() == 1 { coordinates.remove(0) } else { Expr::Lanes(coordinates.into()) }
}
