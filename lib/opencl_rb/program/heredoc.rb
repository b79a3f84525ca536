# frozen_string_literal: true

module OpenCL
  # Finds a String's lines in the Ruby files that passed it.
  class Heredoc
    OWN_FOLDER = File.expand_path("../..", __dir__)
    OPENING = /<<[~-]?["']?[A-Z_]/
    INTERPOLATION = /\#\{.*\}/
    # Where the String would start: the file, its lines, and the lines before it. +agreeing+ numbers the String's lines
    # that stand there, +opening+ is the line that opens that heredoc, and a lower +rank+ is likelier.
    Match = Struct.new(:path, :lines, :offset, :agreeing, :opening, :rank) do
      def votes = agreeing.size

      def heredoc = [path, opening]

      def rivals?(other) = heredoc != other.heredoc && (agreeing & other.agreeing).size * 2 >= votes
    end

    def initialize(text, callers)
      @lines = text.lines.map(&:strip)
      @callers = callers.reject do |frame|
        frame.absolute_path.nil? || frame.absolute_path.start_with?("#{OWN_FOLDER}/opencl_rb")
      end
    end

    # @return [Array(String, Integer), nil] the file and line where the whole String stands as it is
    def start
      match = matches.find { |candidate| stands_whole?(candidate) }
      [match.path, match.offset + 1] if match
    end

    # @return [Array(String, Integer, String), nil] the file, line and text of the String's line +number+
    def locate(number)
      wanted = @lines[number - 1] if number.between?(1, @lines.size)
      return unless wanted

      # Interpolation may change a line or shift those after it.
      match = matches.find do |it|
        it.agreeing.include?(number - 1) && (it.votes > 1 || wanted.size > 8)
      end
      match ||= matches.first(1).find { |it| it.votes * 2 >= filled_lines && (it.offset + number).positive? }
      match ? [match.path, match.offset + number, match.lines[match.offset + number - 1]&.chomp] : inline(wanted)
    end

    private

    def filled_lines = @lines.count { |line| !line.empty? }

    def files
      @files ||= @callers.uniq(&:absolute_path).first(6).filter_map do |frame|
        [Source.absolute(frame.absolute_path), Text.utf8(File.binread(frame.absolute_path)).lines, frame.lineno]
      rescue SystemCallError
        nil
      end
    end

    def stands_whole?(match)
      match.votes == filled_lines && match.agreeing.all? { |at| match.lines[match.offset + at].strip == @lines[at] }
    end

    # The likeliest first. Of heredocs that would explain the same lines, only one was passed.
    def matches
      @matches ||= files.each_with_index.flat_map { |file, depth| matches_in(*file, depth) }
                        .min_by(256, &:rank).each_with_object([]) do |match, kept|
        kept << match if kept.none? { |likelier| match.rivals?(likelier) }
      end
    end

    def matches_in(path, lines, call_line, depth)
      openings = lines.each_index.select { |index| lines[index].match?(OPENING) }
      agreements(lines).map do |offset, agreeing|
        opening = openings.reverse_each.find { |index| index < offset + agreeing.first }
        # A heredoc in a variable comes before the call.
        distance = offset <= call_line ? call_line - offset : lines.size + offset
        bond = opening && agreeing.size > 1 ? bond(lines, opening, call_line - 1) : 2
        Match.new(path, lines, offset, agreeing, opening,
                  [bond, bond == 1 ? distance : 0, -agreeing.size, depth, distance])
      end
    end

    # @return [Hash{Integer => Array<Integer>}] for each offset, the String's lines that the file has there
    def agreements(lines)
      places = lines.each_index.group_by { |index| lines[index].strip }
      templates = places.keys.grep(INTERPOLATION).grep_v(/\A#{INTERPOLATION}\z/o)
      pairs = @lines.each_with_index.flat_map do |line, index|
        texts = line.empty? ? [] : [line] | templates.select { |template| fills?(line, template) }
        texts.flat_map { |text| places.fetch(text, []).first(64) }.map { |at| [at - index, index] }
      end
      pairs.group_by(&:first).transform_values { |found| found.map(&:last) }
    end

    def fills?(line, template)
      before, _, after = template.partition(INTERPOLATION)
      line.start_with?(before) && line.end_with?(after)
    end

    # 0 if the calling line opens the heredoc, 1 if it uses the name that the heredoc was given, and otherwise 2.
    def bond(lines, opening, call)
      return 0 if opening == call

      name = lines[opening][/(\w+)\)?\s*[={]\s*<</, 1]
      name && lines[call]&.match?(/\b#{name}\b/) ? 1 : 2
    end

    # A String literal on the calling line.
    def inline(wanted)
      path, lines, number = files.find { |_, text, call_line| !wanted.empty? && text[call_line - 1]&.include?(wanted) }
      [path, number, lines[number - 1].chomp] if path
    end
  end
  private_constant :Heredoc
end
