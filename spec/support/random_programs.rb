# frozen_string_literal: true

# A random array program, run step by step on the device and in plain Ruby. Its numbers are small whole ones, which
# floats hold exactly, so the two must agree to the bit whatever the order of a sum.
class RandomProgram
  # An array in plain Ruby: the places of its elements in a storage, which its views share.
  Model = Struct.new(:storage, :places, :shape) do
    def self.of(values, shape) = new(values, [*0...values.size], shape)

    def values = storage.values_at(*places)

    def largest = values.map(&:abs).max

    def strides = shape.each_index.map { |axis| shape.drop(axis + 1).inject(1, :*) }

    # +axes+ has, for each axis of the view, what each of its positions adds to the flat index.
    def view(axes) = Model.new(storage, axes.inject([0]) { |all, adds| all.product(adds).map(&:sum) }.map { places[_1] }, axes.map(&:size))

    def axes = shape.zip(strides).map { |side, stride| Array.new(side) { _1 * stride } }

    def broadcast(wider)
      view(wider.zip(([[0]] * (wider.size - shape.size)) + axes).map { |side, adds| adds.size == side ? adds : [0] * side })
    end

    # The elements of each line along +along+, in row-major order of the other axes.
    def lines(along)
      view(axes.values_at(*(shape.each_index.to_a - along), *along)).values.each_slice(shape.values_at(*along).inject(1, :*))
    end
  end

  EXACT = 2**22
  STEPS = %i[combine combine combine scale choose slice slice transpose reshape reduce reduce centre search scan multiply take
             sort write write mask evaluate].freeze

  def initialize(random, type, sides, most)
    @random = random
    @type = type
    @sides = sides
    @most = most
    @pairs = Array.new(2) { fresh(any_shape) }
  end

  # @return [Array(Array, Array)] the values of its latest arrays on the device, and in Ruby
  def run(steps)
    steps.times { send(pick(STEPS), *recent).then { |pair| @pairs << pair if pair.is_a?(Array) && pair.last.largest < EXACT } }
    arrays, models = @pairs.last(4).transpose
    OpenCL::NDArray.eval(*arrays) if @random.boolean
    [arrays.map { |array| [array.shape, array.to_a.flatten] }, models.map { |model| [model.shape, model.values] }]
  end

  private

  def pick(choices) = @random.choose(*choices)

  def recent = pick(@pairs.last(3))

  def any_axis(model) = @random.range(0, model.shape.size - 1)

  def any_shape
    shape = Array.new(@random.range(1, 3)) { pick(@sides) }
    shape.inject(:*) <= @most ? shape : any_shape
  end

  def fresh(shape)
    values = Array.new(shape.inject(:*)) { @random.range(-3, 3) }
    [OpenCL.array(values, type: @type).reshape(shape), Model.of(values, shape)]
  end

  # One that broadcasts to the shape.
  def partner(shape)
    fitting = @pairs.select do |_, it|
      it.shape.size <= shape.size && it.shape.reverse.zip(shape.reverse).all? { |own, side| [1, side].include?(own) }
    end
    fitting.any? && @random.range(0, 3).positive? ? pick(fitting) : fresh(shape.map { |side| pick([1, side, side]) })
  end

  def zipped(model, *others, &) = Model.of(model.values.zip(*others.map { |it| it.broadcast(model.shape).values }).map(&), model.shape)

  def small?(*factors) = factors.inject(:*) < EXACT

  def combine(array, model)
    other, its_model = partner(model.shape)
    name, rule = pick({ "+": :+.to_proc, "-": :-.to_proc, "*": :*.to_proc, maximum: ->(*two) { two.max } }.to_a)
    [array.send(name, other), zipped(model, its_model) { |a, b| rule.call(a, b) }]
  end

  def scale(array, model) = pick([-1, 2]).then { |factor| [(factor * array).abs - 1, zipped(model) { |(a)| (factor * a).abs - 1 }] }

  def choose(array, model)
    other, its_model = partner(model.shape)
    [(array > other).where(other, 1), zipped(model, its_model) { |a, b| a > b ? b : 1 }]
  end

  def slice(array, model)
    runs = model.shape.map do |side|
      first, last = [@random.range(0, side / 3), side - 1 - @random.range(0, side / 3)].sort
      pick([0..(side - 1), first..last, first..last, (first..last) % 2, (last..first) % -1])
    end
    [array[*runs], model.view(model.axes.zip(runs).map { |adds, run| adds.values_at(*run.to_a) })]
  end

  def transpose(array, model) = model.shape.each_index.to_a.shuffle.then { [array.transpose(_1), model.view(model.axes.values_at(*_1))] }

  def reshape(array, model)
    shape = pick([[model.places.size], model.shape.reverse, [model.shape.first, 1, model.places.size / model.shape.first]])
    [array.reshape(shape), array.contiguous? ? Model.new(model.storage, model.places, shape) : Model.of(model.values, shape)]
  end

  def folded(model, axes, &)
    Model.of(model.lines(axes).map(&), model.shape.each_with_index.map { |side, axis| axes.include?(axis) ? 1 : side })
  end

  def reduce(array, model)
    axes = Array.new(pick([1, 1, 2])) { any_axis(model) }.uniq.sort
    name = small?(model.largest, model.places.size) ? pick(%i[sum sum max min]) : :max
    [array.send(name, axis: axes, keepdims: true).cast(@type), folded(model, axes, &name)]
  end

  def centre(array, model) = reduce(array, model).then { |it, its_model| [array - it, zipped(model, its_model) { |a, b| a - b }] }

  def search(array, model)
    axes = Array.new(pick([1, 2])) { any_axis(model) }.uniq.sort
    name = pick(%i[min max])
    [array.send(:"arg#{name}", axis: axes, keepdims: true).cast(@type), folded(model, axes) { |line| line.index(line.send(name)) }]
  end

  # The block gives each line's new elements.
  def by_lines(model, axis, &)
    others = model.shape.each_index.to_a - [axis]
    lines = model.lines([axis]).map(&)
    moved = Model.of(lines.flatten, [*model.shape.values_at(*others), lines.first.size])
    moved.view(moved.axes[..-2].insert(axis, moved.axes.last)).then { |it| Model.of(it.values, it.shape) }
  end

  def scan(array, model)
    axis = any_axis(model)
    is_sum = small?(model.largest, model.shape[axis]) && @random.boolean
    exclusive = is_sum && @random.boolean
    expected = by_lines(model, axis) do |line|
      totals = line.drop(1).inject(line.first(1)) { |all, value| all << (is_sum ? all.last + value : [all.last, value].max) }
      exclusive ? [0, *totals[..-2]] : totals
    end
    [array.send(is_sum ? :cumsum : :cummax, axis:, exclusive:).cast(@type), expected]
  end

  def multiply(array, model)
    *stack, depth = model.shape
    columns = pick(@sides)
    return unless stack.any? && small?(model.largest, 3, depth) && model.places.size * columns <= 40 * @most
    return if [stack.inject(:*), depth].max * columns > @most

    other, its_model = fresh([columns, depth])
    factors = its_model.lines([1]).to_a
    other = @random.boolean ? other.transpose : other.transpose.dup
    [array.matmul(other), by_lines(model, stack.size) { |row| factors.map { |column| row.zip(column).sum { |a, b| a * b } } }]
  end

  def take(array, model)
    axis = any_axis(model)
    side = model.shape[axis]
    indices = Array.new(@random.range(1, side + 1)) { @random.range(-side, side - 1) }
    [array.take(@random.boolean ? indices : OpenCL.array(indices), axis:), by_lines(model, axis) { |line| line.values_at(*indices) }]
  end

  def sort(array, model)
    axis = any_axis(model)
    count = @random.range(1, [model.shape[axis], 9].min)
    return [array.sort(axis:), by_lines(model, axis, &:sort)] if @random.boolean

    [array.topk(count, axis:).first, by_lines(model, axis) { |line| line.max(count) }]
  end

  def write(array, model)
    target, its_model = slice(array, model)
    value, values = @random.range(0, 3).zero? ? [2, Model.of([2], [])] : source_for(target, its_model)
    target[false] = value
    its_model.places.zip(values.broadcast(its_model.shape).values) { |place, number| model.storage[place] = number }
  end

  def source_for(target, model)
    pair = @random.boolean ? partner(model.shape) : combine(target, model)
    pair.last.largest < EXACT ? pair : fresh(model.shape)
  end

  def mask(array, model)
    chosen = model.places.select { |place| model.storage[place] > 1 }
    values = @random.boolean ? -1 : Array.new(chosen.size) { @random.range(-3, 3) }
    array[array > 1] = values
    chosen.each_with_index { |place, at| model.storage[place] = values == -1 ? -1 : values[at] }
    nil
  end

  def evaluate(array, _model)
    @random.boolean ? array.eval : array.buffer
    nil
  end
end
