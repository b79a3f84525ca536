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

      # @return [Array<String>]
      def problems
        @counts.map do |(what, kernel, places), count|
          first, *others = places.map { |line, file| "#{file}:#{line}" }
          ["#{first || "(unknown line)"}: #{what} in kernel #{kernel}#{others.map { |place| ", with #{place}" }.join}" \
           "#{" (#{count} times)" if count > 1}", *source_line(*places.first)].join("\n")
        end
      end

      private

      def count(report)
        what = report.lines[1].strip.sub(/ at (\w+) memory address \S+/, ' in \1 memory')
        what = what.sub(/\AInvalid (read|write)/, 'out-of-bounds \1')
        places = report.scan(PLACE).uniq.map { |line, file| [line, rooted(file)] }
        @counts[[what.sub(/\A./, &:downcase), report[/^\tKernel: (.+)$/, 1], places]] += 1
      end

      # Clang drops the folders that a path shares with the working one.
      def rooted(file)
        return file if File.exist?(file)

        Pathname.pwd.ascend.map { |folder| folder.join(file) }.find(&:file?)&.to_s || file
      end

      def source_line(line = nil, file = nil)
        "    #{Text.utf8(File.binread(file)).lines[line.to_i - 1].to_s.strip}" if file && File.file?(file)
      end
    end
  end
end
