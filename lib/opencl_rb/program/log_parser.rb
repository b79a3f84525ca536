# frozen_string_literal: true

module OpenCL
  # Reads a build log into Diagnostics.
  class LogParser
    PLACE = /(?<file>.+?):(?<line>\d{1,9})(?::(?<column>\d{1,9}))?/
    SEVERITY = /(?:fatal |catastrophic )?(?<severity>error|warning|note)/
    FORMS = [
      /\A#{SEVERITY}: #{PLACE}(?: <Spelling=.*?>)?: (?<message>.*)/, # PoCL
      /\A#{PLACE}: #{SEVERITY}: (?<message>.*)/, # clang
      /\A"(?<file>.+?)", line (?<line>\d{1,9}): #{SEVERITY}: (?<message>.*)/,
      /\A(?:ptxas )?#{SEVERITY}\s*: (?<message>.*)/
    ].freeze
    # What a driver that ignores #line calls the whole text.
    WHOLE_TEXT = /\A(?:<kernel>|<stdin>|<source>|<program source>|input\.cl|\d+)\z/
    LONGEST_LINE = 2000

    def self.for(recipe, source) = recipe&.text? ? new(recipe.code, source, recipe.headers) : new(nil, source)

    def initialize(code, source, headers = nil)
      @code = code
      @headers = headers.to_h
      @markers = {}.compare_by_identity
      @source = source
    end

    def parse(log)
      log.each_line(chomp: true).filter_map { |text| fields_of(text) }.uniq.map do |*where, severity, message|
        Diagnostic.new(severity:, message:, **place(*where))
      end
    end

    private

    def fields_of(text)
      return unless text.match?(/error|warning|note/)

      fields = FORMS.lazy.filter_map { |form| form.match(text[0, LONGEST_LINE]) }.first&.named_captures or return
      [fields["file"], fields["line"]&.to_i, fields["column"]&.to_i, fields["severity"].to_sym, fields["message"].strip]
    end

    def place(file, line, column)
      return {} unless file

      given = file.match?(WHOLE_TEXT) ? @code : @headers[file[HeaderFolder::PATH_WITHIN, 1]]
      file, line = by_line_directives(given, line) || [file, line] if given
      text = @source&.line(file, line)
      # Compilers count bytes.
      column = text.byteslice(0, [column - 1, 0].max).scrub.size + 1 if text && column
      (in_ruby_file(line, column, text) if file == Source::STRING && text) ||
        { file:, line:, column:, source_line: text }
    end

    def in_ruby_file(number, column, text)
      file, line, source_line = @source.in_ruby_file(number)
      return unless source_line

      start = source_line.index(text.strip) or return { file:, line:, column:, source_line: text }
      { file:, line:, source_line:, column: column && [column + start - text.index(text.strip), 1].max }
    end

    def by_line_directives(text, physical)
      markers = @markers[text] ||= markers_in(text)
      following = markers.bsearch_index { |marker, *| marker >= physical } || markers.size
      at, line, file = markers[following - 1] if following.positive?
      [file, line + physical - at - 1] if at
    end

    def markers_in(text)
      text.scrub.each_line.with_index(1).filter_map do |directive, at|
        line, file = directive.match(/\A#line (\d+) "(.*)"$/)&.captures
        [at, line.to_i, file.gsub(/\\(.)/, '\1')] if line
      end
    end
  end
  private_constant :LogParser
end
