# frozen_string_literal: true

require "pathname"

module OpenCL
  module CLI
    # Sorts Oclgrind's reports out of a script's error output, and counts those that are alike.
    class OclgrindLog
      PLACE = /^\tAt line (\d+)(?: \(column \d+\))? of (.+):$/

      def initialize
        @counts = Hash.new(0)
        @held = []
      end

      # A report is an empty line, a heading, and lines that start with a tab.
      # @yield [line] each line that is no part of one
      def take(line, &)
        if @held.size >= 2 && line.start_with?("\t") && (@held.size > 2 || line.start_with?("\tKernel: "))
          return @held << line
        end
        return @held << line if @held == ["\n"] && line != "\n"

        finish(&)
        line == "\n" ? @held << line : yield(line)
      end

      def finish(&)
        @held.size > 2 ? count(@held.join) : @held.each(&)
        @held = []
      end

      # @return [Array<String>] by place, since the simulator's threads report in any order
      def problems
        @counts.sort.map do |(places, what, kernel), count|
          first, *others = places.map { |place| place.join(":") }
          ["#{first || "(unknown line)"}: #{what} in kernel #{kernel}#{others.map { |place| ", with #{place}" }.join}" \
           "#{" (#{count} times)" if count > 1}", *source_line(*places.first)].join("\n")
        end
      end

      private

      def count(report)
        what = report.lines[1].strip.sub(/ at (\w+) memory address \S+/, ' in \1 memory')
        what = what.sub(/\AInvalid (read|write)/, 'out-of-bounds \1')
        places = report.scan(PLACE).uniq.map { |line, file| [rooted(file), line.to_i] }.sort
        @counts[[places, what.sub(/\A./, &:downcase), report[/^\tKernel: (.+)$/, 1].to_s]] += 1
      end

      # Clang drops the folders that a path shares with the working one.
      def rooted(file)
        return file if File.exist?(file)

        Pathname.pwd.ascend.map { |folder| folder.join(file) }.find(&:file?)&.to_s || file
      end

      def source_line(file = nil, line = nil)
        "    #{Text.utf8(File.binread(file)).lines[line - 1].to_s.strip}" if file && File.file?(file)
      end
    end
  end
end
