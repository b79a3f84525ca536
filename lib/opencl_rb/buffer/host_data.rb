# frozen_string_literal: true

module OpenCL
  # Data on its way into a buffer, from any source, in pieces that the extension takes.
  class HostData
    CHUNK = 16 << 20
    FORMATS = {
      "c" => :char, "C" => :uchar, "s" => :short, "S" => :ushort, "l" => :int, "L" => :uint, "i" => :int, "I" => :uint,
      "q" => :long, "Q" => :ulong, "l!" => :long, "L!" => :ulong,
      "f" => :float, "e" => :float, "d" => :double, "E" => :double
    }.freeze

    class << self
      def for(data, element)
        case data
        when Array then (element.native_values? ? self : Structs).new(data, element, data.size)
        when String then new(data, element, element.count_in(data.bytesize))
        when Range then Sequence.new(data, element, bounded(data).size)
        else foreign(data, element)
        end
      end

      # @return [Array(Symbol, Array<Integer>, String), nil] an exporter's scalar type, shape and bytes
      def memory_view(data)
        format, shape, bytes = Native.read_memory_view(data)
        return unless bytes

        type = FORMATS.fetch((format || "C").delete("<").tr("_", "!")) do
          raise TypeError, "a MemoryView of format #{format.inspect} has no OpenCL type"
        end
        [type, shape, bytes]
      end

      def bounded(range)
        return range if range.begin.is_a?(Integer) && range.end.is_a?(Integer)

        error = range.begin && range.end.is_a?(Integer) ? TypeError : ArgumentError
        raise error, "#{range} is not a Range of Integers with two ends"
      end

      private

      def foreign(data, element)
        return numo(data, element) if NumoBridge.array?(data)
        return IOBuffer.new(data, element, element.count_in(data.size)) if data.is_a?(IO::Buffer)

        type, shape, bytes = memory_view(data)
        # A plain block of memory shows itself as a row of bytes, which fits any buffer.
        return type == :uchar && shape.size == 1 ? self.for(bytes, element) : typed(type, bytes, element) if bytes
        return Stream.for(data, element) if data.respond_to?(:read) && !data.is_a?(Resource)

        raise TypeError, "data is an Array, String, Range, IO, IO::Buffer, Numo::NArray or MemoryView exporter; " \
                         "not #{Check.describe(data)}"
      end

      def numo(array, element)
        type = NumoBridge.type_of(array)
        require_type(type, element)
        NumoArray.new(array, element, element.count_in(array.size * ElementType.for(type).bytesize))
      end

      def typed(type, bytes, element)
        require_type(type, element)
        self.for(bytes, element)
      end

      def require_type(type, element)
        return if element.type == :void
        raise TypeError, "got #{type} data for a buffer of #{element.name}; convert it first" if element.scalar != type
        raise TypeError, "#{element.name} is padded to four lanes; pass a nested Array" if element.lanes == 3
      end
    end

    # In elements; nil for a stream that does not tell.
    attr_reader :size

    def initialize(source, element, size)
      @source = source
      @element = element
      @size = size
    end

    # @yield [piece, offset] an Array or a String, and where it starts, in bytes
    def each_piece = yield(@source, 0)

    # The extension's method for its pieces.
    def writer = :write

    # All of it, as one piece. A stream stops just past +room+ elements, and then knows its size.
    def whole(_room) = @source

    def bytes(room) = whole(room).then { |piece| piece.is_a?(Array) ? @element.pack(piece) : piece }

    # Its bytes, if it has exactly +count+ elements.
    def filling(count)
      bytes = bytes(count) if size.nil? || size == count
      return bytes if size == count

      raise ArgumentError, "got #{size * @element.bytesize} bytes for a region of #{count * @element.bytesize} bytes"
    end

    # An Array of structs, which Ruby packs.
    class Structs < self
      def each_piece = yield(whole(size), 0)

      def whole(_room) = @element.pack(@source)
    end

    # A Range, which is never expanded further than it is needed.
    class Sequence < self
      STEP = 1 << 16

      def initialize(...)
        super
        # Nothing is written unless all of it fits the type.
        @source.minmax.each { |bound| @element.pack_one(bound) } if size.positive?
      rescue RangeError, TypeError => e
        raise e.class, "the Range #{e.message}"
      end

      def each_piece
        return yield([], 0) if size.zero?

        0.step(size - 1, STEP) do |at|
          first = @source.begin + at
          yield (first...first + [STEP, size - at].min).to_a, at * @element.bytesize
        end
      end

      def whole(_room) = "".b.tap { |bytes| each_piece { |values, _| bytes << @element.pack(values) } }
    end

    # An IO::Buffer, which gives its bytes only as Strings.
    class IOBuffer < self
      def each_piece
        (0...@source.size).step(CHUNK) { |at| yield @source.get_string(at, [CHUNK, @source.size - at].min), at }
      end

      def whole(_room) = @source.size.zero? ? "" : @source.get_string
    end

    # A Numo::NArray.
    class NumoArray < self
      def each_piece(&) = NumoBridge.each_piece(@source, &)

      def writer = :write_own

      def whole(_room) = NumoBridge.bytes_of(@source)
    end

    # An IO, read to its end in bounded memory.
    class Stream < self
      def self.for(io, element)
        raise TypeError, "a path is not data; pass an open File" if io.respond_to?(:to_path) && !io.respond_to?(:eof?)

        regular = io.respond_to?(:stat) ? io.stat.file? && io.stat.size.positive? : io.respond_to?(:size)
        new(io, element, (element.count_in([io.size - io.pos, 0].max) if regular && io.respond_to?(:size)))
      end

      def each_piece
        offset = 0
        while (piece = @source.read([CHUNK / @element.bytesize, 1].max * @element.bytesize)) && !piece.empty?
          @element.count_in(offset + piece.bytesize)
          yield piece, offset
          offset += piece.bytesize
        end
      end

      def whole(room)
        bytes = "".b
        each_piece { |piece, _| break if (bytes << piece.b).bytesize > room * @element.bytesize }
        @size = @element.count_in(bytes.bytesize)
        bytes
      end
    end
  end
  private_constant :HostData
end
