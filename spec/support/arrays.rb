# frozen_string_literal: true

# Random device arrays with awkward layouts, and plain Ruby to compare them with.
module Arrays
  INTEGERS = { char: 8, uchar: 8, short: 16, ushort: 16, int: 32, uint: 32, long: 64, ulong: 64 }.freeze

  def array(...) = OpenCL.array(...)

  def launches(&) = OpenCL.profile(&).rows.select { |row| row.bytes.zero? }.sum(&:calls)

  def range_of(type) = type.start_with?("u") ? 0...(2**INTEGERS[type]) : -(2**(INTEGERS[type] - 1))...(2**(INTEGERS[type] - 1))

  def wrap(value, type) = ((value - range_of(type).begin) % (2**INTEGERS[type])) + range_of(type).begin

  def values_of(random, type, count)
    Array.new(count) do
      next random.boolean if type == :bool
      next Complex(*values_of(random, :float, 2)) if type in :cfloat | :cdouble
      next random.range(-400, 400) / 8.0 unless INTEGERS.key?(type)

      range = range_of(type)
      random.choose(range.min, range.max, rand(range), wrap(random.range(-9, 9), type), random.range(0, 9))
    end
  end

  def nest(values, shape) = shape.drop(1).reverse.inject(values) { |list, side| list.each_slice(side).to_a }

  def coordinates(shape) = shape.empty? ? [[]] : shape.map { |side| [*0...side] }.then { |first, *rest| first.product(*rest) }

  # The same values, as a view that is strided, reversed, offset or transposed; laid out by plain Ruby.
  def awkward(random, values, shape, type)
    return array(nest(values, shape), type:) if random.range(0, 3).zero?

    order = shape.each_index.to_a.shuffle
    steps = shape.map { random.choose(1, 2, -1) }
    runs = shape.zip(steps).map { |side, step| step.positive? ? (1..(1 + ((side - 1) * step))).step(step) : (side..1).step(step) }
    room = shape.zip(steps).map { |side, step| (side * step.abs) + 1 }.values_at(*order)
    stored = scattered(values, shape, runs.map(&:to_a), order.zip(room))
    array(stored, type:).reshape(room).transpose(order.each_index.map { |axis| order.index(axis) })[*runs]
  end

  # Storage with each value at its +places+; +layout+ gives the stored axes and their sides.
  def scattered(values, shape, places, layout)
    stored = [values.first] * layout.map(&:last).inject(:*)
    coordinates(shape).zip(values) do |place, value|
      stored[layout.inject(0) { |at, (axis, side)| (at * side) + places[axis][place[axis]] }] = value
    end
    stored
  end

  # The flat indices of each line along +axes+, in row-major order of the other axes.
  def lines(shape, axes)
    coordinates(shape).each_with_index.group_by { |place, _| place.reject.with_index { |_, axis| axes.include?(axis) } }
                      .values.map { |line| line.map(&:last) }
  end

  # Applies the block to each line along +axis+, and puts its results in the line's places.
  def along(values, shape, axis)
    lines(shape, axis ? [axis] : [*shape.each_index]).each_with_object([]) do |line, results|
      line.zip(yield(values.values_at(*line))) { |at, result| results[at] = result }
    end
  end

  def complex = doubles? ? :cdouble : :cfloat

  def epsilon(type) = OpenCL::NDArray.type_info(type)[:epsilon]

  # The size of the difference, as a part of the expected values' size.
  def relative_error(result, expected)
    sizes = flat(result).zip([expected].flatten).map { |own, other| [(own - other).abs2, other.abs2] }.transpose
    flat(result).size == [expected].flatten.size ? Math.sqrt(sizes.first.sum / [sizes.last.sum, Float::MIN].max) : Float::INFINITY
  end

  def flat(result) = result.is_a?(OpenCL::NDArray) ? result.to_a.flatten : [result]
end
