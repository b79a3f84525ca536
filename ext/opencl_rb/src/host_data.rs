//! Data on its way to the device, from any source, in pieces.

use magnus::value::ReprValue;
use magnus::{Integer, Module, RArray, RClass, RString, Range, Ruby, Value};
use opencl_rb_core::element::{Element, Scalar};
use opencl_rb_core::{Error, Result, refuse};

use crate::check::LARGEST_SIZE;
use crate::element::{encode, pack};
use crate::fault::Outcome;
use crate::foreign_view;
use crate::numo::NArray;
use crate::strings::with_bytes;
use crate::values::{constant, describe};

pub const CHUNK: usize = 16 << 20;
/// Of a Range, which is never expanded further than it is needed.
const STEP: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Source {
    Array(RArray),
    String(RString),
    /// From its first number.
    Range(Integer),
    /// It gives its bytes only as Strings.
    IoBuffer(Value),
    Numo(NArray, Scalar),
    /// It is read to its end in bounded memory.
    Stream(Value),
}

/// Like any `Value` it must stay on the stack.
pub struct HostData<'a> {
    ruby: &'a Ruby,
    source: Source,
    element: &'a Element,
    /// In elements; `None` for a stream that does not tell.
    pub count: Option<usize>,
}

pub fn is_io_buffer(ruby: &Ruby, value: Value) -> Outcome<bool> {
    Ok(value.is_kind_of(ruby.class_io().const_get::<_, RClass>("Buffer")?))
}

/// Its first number, and its size.
pub fn bounded(range: Range) -> Outcome<(Integer, usize)> {
    let (first, last) = (range.beg::<Value>()?, range.end::<Value>()?);
    let message = || format!("{range} is not a Range of Integers with two ends");
    match [first, last].map(Integer::from_value) {
        [Some(first), Some(_)] => {
            Ok((first, range.funcall::<_, _, Integer>("size", ())?.to_usize().unwrap_or(usize::MAX)))
        }
        [None, Some(_)] if !first.is_nil() => Err(Error::Type(message()).into()),
        _ => Err(Error::Argument(message()).into()),
    }
}

fn require_scalar(given: Scalar, element: &Element) -> Outcome<()> {
    match element {
        Element::Void => Ok(()),
        _ if element.scalar() != Some(given) => {
            refuse!(Type, "got {} data for a buffer of {element}; convert it first", given.name())
        }
        _ if element.lanes() == 3 => refuse!(Type, "{element} is padded to four lanes; pass a nested Array"),
        _ => Ok(()),
    }
}

impl<'a> HostData<'a> {
    #[inline]
    pub fn new(ruby: &'a Ruby, data: Value, element: &'a Element) -> Outcome<Self> {
        let (source, count) = match (RArray::from_value(data), RString::from_value(data), Range::from_value(data)) {
            (Some(array), ..) => (Source::Array(array), Some(array.len())),
            (_, Some(string), _) => (Source::String(string), Some(element.count_in(string.len())?)),
            (.., Some(range)) => sequence(range, element)?,
            _ => foreign(ruby, data, element)?,
        };
        Ok(Self { ruby, source, element, count })
    }

    /// `take` gets each piece, and where it starts, in bytes.
    pub fn each_piece(&self, mut take: impl FnMut(&[u8], usize) -> Result<()>) -> Outcome<()> {
        let (size, count) = (self.element.size(), self.count.unwrap_or(0));
        match self.source {
            Source::Array(array) => Ok(take(&pack(self.element, array)?, 0)?),
            Source::String(string) => with_bytes(string, |bytes| take(bytes, 0)),
            Source::Range(first) => (0..count.max(1)).step_by(STEP).try_for_each(|start| {
                let [from, to] =
                    [start, count.min(start + STEP)].map(|index| first + self.ruby.integer_from_u64(index as u64));
                Ok(take(&pack(self.element, self.ruby.range_new(from, to, true)?.funcall("to_a", ())?)?, start * size)?)
            }),
            Source::IoBuffer(buffer) => (0..count * size).step_by(CHUNK).try_for_each(|at| {
                with_bytes(buffer.funcall("get_string", (at, CHUNK.min(count * size - at)))?, |bytes| take(bytes, at))
            }),
            Source::Numo(array, scalar) => array.each_piece(scalar.size(), |piece, at| {
                // SAFETY: no other thread can reach the piece, and the caller's frame keeps it.
                let bytes = unsafe { piece.as_slice() };
                Ok(take(bytes, at)?)
            }),
            Source::Stream(stream) => {
                let mut offset = 0;
                let read = || stream.funcall::<_, _, Option<RString>>("read", ((CHUNK / size).max(1) * size,));
                while let Some(piece) = read()?.filter(|piece| !piece.is_empty()) {
                    let start = offset;
                    offset += piece.len();
                    self.element.count_in(offset)?;
                    with_bytes(piece, |bytes| take(bytes, start))?;
                }
                Ok(())
            }
        }
    }

    /// Lends all of it as one piece. `judge` is first given its count; a stream is read only until that fails.
    pub fn whole<T>(
        &self,
        judge: impl Fn(usize) -> Result<()>,
        borrower: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Outcome<T> {
        self.count.map_or(Ok(()), &judge)?;
        match self.source {
            Source::Array(array) => return Ok(borrower(&pack(self.element, array)?)?),
            Source::String(string) => return with_bytes(string, borrower),
            _ => {}
        }
        let mut whole = Vec::new();
        self.each_piece(|piece, at| {
            judge((at + piece.len()) / self.element.size())?;
            let room = whole.try_reserve(piece.len()).map_err(|_| Error::Shortage("the host is out of memory".into()));
            room.map(|()| whole.extend(piece))
        })?;
        Ok(borrower(&whole)?)
    }

    /// The same, if it has exactly `count` elements.
    pub fn filling<T>(&self, count: usize, borrower: impl FnOnce(&[u8]) -> Result<T>) -> Outcome<T> {
        let [wanted, size] = [count as u128 * self.element.size() as u128, self.element.size() as u128];
        let misfit = |bytes: u128| Error::Argument(format!("got {bytes} bytes for a region of {wanted} bytes"));
        let judge = |given: usize| if given > count { Err(misfit(given as u128 * size)) } else { Ok(()) };
        self.whole(judge, |bytes| {
            if bytes.len() as u128 == wanted { borrower(bytes) } else { Err(misfit(bytes.len() as u128)) }
        })
    }
}

/// Nothing is written unless all of it fits the type.
fn sequence(range: Range, element: &Element) -> Outcome<(Source, Option<usize>)> {
    let (first, count) = bounded(range)?;
    let bounds = if count > 0 { range.funcall::<_, _, [Value; 2]>("minmax", ()).map(Some)? } else { None };
    for bound in bounds.into_iter().flatten() {
        encode(element, bound, &mut vec![0; element.size()]).map_err(|fault| fault.about("the Range"))?;
    }
    if count > LARGEST_SIZE {
        refuse!(Range, "the size of {range} overflows 64 bits");
    }
    Ok((Source::Range(first), Some(count)))
}

fn foreign(ruby: &Ruby, data: Value, element: &Element) -> Outcome<(Source, Option<usize>)> {
    let known = |source, bytes| Ok((source, Some(element.count_in(bytes)?)));
    if let Some(array) = NArray::of(data) {
        let Some(scalar) = array.type_name().and_then(Element::parse).and_then(|it| it.scalar()) else {
            return array.refuse();
        };
        require_scalar(scalar, element)?;
        return known(Source::Numo(array, scalar), array.size()? * scalar.size());
    }
    if is_io_buffer(ruby, data)? {
        return known(Source::IoBuffer(data), data.funcall("size", ())?);
    }
    if let Some((scalar, shape, bytes)) = foreign_view::read(data)? {
        // A plain block of memory shows itself as a row of bytes, which fits any buffer.
        if (scalar, shape.len()) != (Scalar::Uchar, 1) {
            require_scalar(scalar, element)?;
        }
        return known(Source::String(bytes), bytes.len());
    }
    let has = |method| data.respond_to(method, false);
    if !has("read")? || data.is_kind_of(constant::<RClass>(ruby, "Resource")?) {
        refuse!(
            Type,
            "data is an Array, String, Range, IO, IO::Buffer, Numo::NArray or MemoryView exporter; not {}",
            describe(data)
        );
    }
    if has("to_path")? && !has("eof?")? {
        refuse!(Type, "a path is not data; pass an open File");
    }
    let is_regular =
        |file: Value| Ok::<_, magnus::Error>(file.funcall("file?", ())? && file.funcall::<_, _, u64>("size", ())? > 0);
    if !has("size")? || (has("stat")? && !is_regular(data.funcall("stat", ())?)?) {
        return Ok((Source::Stream(data), None));
    }
    known(Source::Stream(data), data.funcall::<_, _, usize>("size", ())?.saturating_sub(data.funcall("pos", ())?))
}
