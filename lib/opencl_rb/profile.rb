# frozen_string_literal: true

module OpenCL
  # Where the time went in an {OpenCL.profile} block.
  class Profile
    # The totals for one kernel, or one kind of transfer.
    Row = Struct.new(:name, :calls, :seconds, :bytes) do
      # @return [Float, nil] nil for a kernel
      def gigabytes_per_second = (bytes / seconds / 1e9 if bytes.positive? && seconds.positive?)
    end

    Span = Struct.new(:name, :bytes, :queue, :start, :seconds)
    private_constant :Span

    private_class_method :new
    Factory.offer(method(:new))

    # @return [Array<Row>] the slowest first
    attr_reader :rows
    # @return [Object] the block's value
    attr_reader :value

    def initialize(spans, value)
      @spans = spans.map { |span| Span.new(*span) }
      @value = value
      @rows = @spans.group_by { |span| [span.name, span.bytes.zero?] }.map do |(name, _), group|
        Row.new(name, group.size, group.sum(&:seconds), group.sum(&:bytes))
      end
      @rows = @rows.sort_by { |row| -row.seconds }.freeze
    end

    # @param name [String, Symbol] a kernel's, or "read", "write", "copy", "fill", "map", "migrate" or "clblast"
    # @return [Row, nil]
    def [](name) = rows.find { |row| row.name == name.to_s }

    # @return [String] a table
    def to_s
      lines = [["", "count", "total ms", "mean ms", "GB/s"], *rows.map { |row| cells(row) }]
      widths = lines.transpose.map { |column| column.map(&:size).max }
      lines.map do |name, *numbers|
        columns = numbers.zip(widths.drop(1)).map { |cell, width| cell.rjust(width) }
        "#{[name.ljust(widths[0]), *columns].join("  ").rstrip}\n"
      end.join
    end

    def inspect = "#<#{self.class}\n#{self}>"

    # Writes a trace in the Chrome JSON format, which Perfetto opens. Each queue is a track.
    # @return [self]
    def save(path)
      Aside.run { require "json" }
      events = @spans.group_by(&:queue).values.each.with_index(1).flat_map { |spans, track| track_events(spans, track) }
      File.write(Check.path(path, "a path"), JSON.generate({ traceEvents: events, displayTimeUnit: "ms" }))
      self
    end

    private

    def cells(row)
      milliseconds = [row.seconds, row.seconds / row.calls].map { |seconds| format("%.3f", seconds * 1e3) }
      [row.name, row.calls.to_s, *milliseconds, row.gigabytes_per_second&.round(2).to_s]
    end

    # Viewers drop slices that overlap on a track, as those of an out-of-order queue do.
    def track_events(spans, track)
      ends = []
      slices = spans.sort_by(&:start).map do |span|
        row = ends.index { |ended| ended <= span.start } || ends.size
        ends[row] = span.start + span.seconds
        { name: span.name, ph: "X", pid: track, tid: (track << 16) + row, ts: span.start * 1e6,
          dur: span.seconds * 1e6, args: { bytes: span.bytes } }
      end
      [{ name: "process_name", ph: "M", pid: track, args: { name: "queue #{track}" } }, *slices]
    end
  end
end
