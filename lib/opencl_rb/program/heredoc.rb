# frozen_string_literal: true

module OpenCL
  # Finds a String's lines in the Ruby files that passed it.
  class Heredoc
    OWN_FOLDER = File.expand_path("../..", __dir__)
    # Where the String would start: the file, its lines, the lines before it, and the lines that agree.
    Match = Struct.new(:path, :lines, :offset, :votes, :distance)

    def initialize(text, callers)
      @lines = text.lines.map(&:strip)
      @callers = callers.reject do |frame|
        frame.absolute_path.nil? || frame.absolute_path.start_with?("#{OWN_FOLDER}/opencl_rb")
      end
    end

    # @return [Array(String, Integer), nil] the file and line where the whole String stands as it is
    def start
      match = matches.find { |candidate| candidate.votes == filled_lines }
      [match.path, match.offset + 1] if match
    end

    # @return [Array(String, Integer, String), nil] the file, line and text of the String's line +number+
    def locate(number)
      wanted = @lines[number - 1] if number.between?(1, @lines.size)
      return unless wanted

      # Interpolation may change a line or shift those after it.
      match = matches.find do |it|
        it.lines[it.offset + number - 1]&.strip == wanted && (it.votes > 1 || wanted.size > 8)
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

    def matches
      @matches ||= files.each_with_index.flat_map { |file, depth| matches_in(*file, depth) }
                        .sort_by { |match| [-match.votes, match.distance] }
    end

    def matches_in(path, lines, call_line, depth)
      places = lines.each_index.group_by { |index| lines[index].strip }
      offsets = @lines.each_with_index.flat_map do |line, index|
        line.empty? ? [] : places.fetch(line, []).first(64).map { |at| at - index }
      end
      offsets.tally.map { |offset, votes| Match.new(path, lines, offset, votes, [depth, (offset - call_line).abs]) }
    end

    # A String literal on the calling line.
    def inline(wanted)
      path, lines, number = files.find { |_, text, call_line| !wanted.empty? && text[call_line - 1]&.include?(wanted) }
      [path, number, lines[number - 1].chomp] if path
    end
  end
  private_constant :Heredoc
end
