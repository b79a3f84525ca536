# frozen_string_literal: true

module OpenCL
  # Gathers every header that a source may include, in any branch. The driver gets copies, in one folder, and does the
  # preprocessing. Copies keep every cache fresh (NVIDIA's own ignores headers), let a dump travel, and spare the driver
  # paths with spaces and files in odd encodings.
  #
  # Drivers look in the working folder before any other, so each name in an +#include+ is pointed at its copy.
  class Headers
    # Each copy has a folder of its own, so that a name from a macro can be placed beside it, or a few levels above.
    PLACE = "opencl_rb_headers/%d/_/_/_/text.h"
    TIME = /__(?:DATE|TIME|TIMESTAMP)__/

    # The copies, by their paths in that folder.
    attr_reader :files
    # Each file's own text, by the name that the log calls it.
    attr_reader :texts

    def initialize(folders, named)
      @folders = folders
      @named = named
      @files = {}
      @texts = {}
      @places = {}
      @unread = []
      @open = {}
      @bytesize = 0
    end

    # @param parts [Array] the name, text and folder of each part of the main text
    # @return [String] the text for the driver
    def gather(parts)
      @title = parts.last.first
      code = parts.map { |name, text, folder| copy(name, text, folder, nil) }.join
      read_the_rest
      @files.empty? && @open.empty? ? code : follow_macros(code)
    end

    # Where the driver must look for what only it can name; nil if the copies are all that a build depends on.
    def open_folders = ([*@open.values, *@folders].compact.uniq if @is_timed || @open.any?)

    private

    def copy(name, text, folder, place)
      @texts[name] = text
      Text.require_fit(@bytesize += text.bytesize, "#{@title} with its headers")
      bytes = text.b
      @is_timed ||= bytes.match?(TIME)
      inclusions = bytes.match?(/include|import|embed/) ? Native::Source.inclusions(bytes) : []
      redirections = inclusions.filter_map { |inclusion| redirection(bytes, inclusion, [name, folder, place]) }
      redirections.reverse_each { |range, replacement| bytes[range] = replacement }
      quoted = name.b.gsub(/["\\]/) { |mark| "\\#{mark}" }.tr("\n", "?")
      # NVIDIA's logs ignore the directive, and LogParser reads it in their place.
      %(#line 1 "#{quoted}"\n#{bytes}).force_encoding(Encoding::UTF_8)
    end

    def redirection(bytes, (word, start, operand), (name, folder, place))
      if operand.nil? || word.end_with?("embed")
        @open[place] = folder
        return
      end

      wanted = Text.utf8(bytes[operand.first + 1...operand.last - 1])
      beside = folder if bytes[operand.first] == '"'
      found = word.end_with?("_next") ? locate_next(wanted, name) : locate(wanted, beside)
      return unless found

      between = bytes[start + word.size...operand.first]
      [start...operand.last, "#{word.delete_suffix("_next")}#{between}<#{place_of(found, folder)}>".b]
    end

    def locate(wanted, beside) = @named.key?(wanted) ? wanted : candidates(wanted, [*beside, *@folders]).first

    def locate_next(wanted, includer)
      all = candidates(wanted, @folders).to_a.uniq
      all[(all.index(includer) || -1) + 1]
    end

    def candidates(wanted, folders)
      folders.product([wanted, wanted.tr("\\", "/")].uniq).lazy.filter_map do |folder, relative|
        path = File.absolute_path?(relative) ? relative : File.join(folder, relative)
        File.join(Source.absolute(File.realpath(File.dirname(path))), File.basename(path)) if File.file?(path)
      end
    end

    # One copy for each file, whatever it is called, so that <tt>#pragma once</tt> holds.
    def place_of(name, includers_folder)
      is_named = @named.key?(name)
      @places[is_named ? [name] : File.realpath(name)] ||= format(PLACE, @places.size + 1).tap do |place|
        @unread << [name, is_named ? includers_folder : File.dirname(name), place]
      end
    end

    def read_the_rest
      while (name, folder, place = @unread.shift)
        @files[place] = copy(name, @named[name] || Text.read(name), folder, place)
      end
    end

    # A preprocessor tells which names the macros come to. Only a text that is in a file has a folder to look in first.
    def follow_macros(code)
      if @open.key?(nil)
        @files[main = format(PLACE, 0)] = code
        @open[main] = @open.delete(nil)
        code = "#include <#{main}>\n"
      end
      names = @open.empty? ? [] : @named.keys
      loop do
        count = @files.size
        names |= missing_names(code)
        names.each { |wanted| forward(wanted) } if @open.any?
        read_the_rest
        return code if @files.size == count
      end
    end

    def missing_names(code)
      missing, is_too_often = Native::Source.survey([code, @files.to_a])
      return missing.grep_v(/\Aopencl_rb_headers/) unless is_too_often

      raise ArgumentError,
            "#{@title} includes headers more than #{Native::Source::MOST_INCLUSIONS} times; give them guards"
    end

    def forward(wanted)
      [["", nil], *@open.map { |place, folder| [File.dirname(place), folder] }].each do |within, folder|
        path = File.expand_path("./#{wanted}", "/top/#{within}")
        next if File.absolute_path?(wanted) || !path.delete_prefix!("/top/") || @files.key?(path)

        locate(wanted, folder)&.then { |found| @files[path] = "#include <#{place_of(found, folder)}>\n" }
      end
    end
  end
  private_constant :Headers
end
