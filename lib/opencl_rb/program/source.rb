# frozen_string_literal: true

module OpenCL
  # OpenCL C from a String or a file, and where it came from.
  class Source
    STRING = "<string>"

    class << self
      def from_string(string) = new(STRING, Text.from_string(string, "the source"), nil, caller_locations(1, 24))

      def from_file(path)
        path = Check.path(path, "a path")
        new(absolute(path), Text.read(path), File.dirname(absolute(path)), [])
      end

      # In UTF-8, whatever the locale.
      def absolute(path)
        File.absolute_path(path.b, File.absolute_path?(path) ? nil : Dir.pwd.b).dup.force_encoding(Encoding::UTF_8)
      end
    end

    attr_reader :name, :text, :callers

    def initialize(name, code, folder, callers)
      @name = name
      @code = code
      @text = Text.utf8(code)
      @folder = folder
      @callers = callers
      @texts = {}
    end

    def title = name == STRING ? "the source" : File.basename(name)

    def line(file, number)
      @texts[file]&.lines&.at(number - 1)&.then { |line| Text.utf8(line).chomp } if number.between?(1, Text::LIMIT)
    end

    # @return [Array(String, Integer, String), nil] the Ruby file, line and text of a String's line
    def in_ruby_file(number) = (@heredoc ||= Heredoc.new(text, callers)).locate(number)

    # Reads all that a build needs from files, and touches no driver.
    # @return [Proc] which gives the Recipe for a context
    def prepare(kind, define:, include:, headers:, options:, debug:)
      options = Options.new(options, define:, include:)
      debug ||= Settings.debug?
      gathered = Headers.new([*options.folders, *@folder, *working_folder].uniq, named(headers))
      code = gathered.gather(parts(options, debug))
      @texts = gathered.texts
      lambda do |context|
        flags = [*options.flags, *(Debugging.flags(context.device, debug_place.first) if debug),
                 *open_flags(gathered, context)]
        Recipe.new(kind: kind.to_s, code:, headers: (gathered.files unless gathered.files.empty?), options: flags,
                   volatile: !gathered.open_folders.nil?)
      end
    end

    private

    def named(headers)
      Check.instance(headers, Hash, "headers:").to_h do |key, text|
        [Check.string(key, "a header's name"), Text.from_string(text, key.to_s)]
      end
    end

    def parts(options, debug)
      prelude = options.prelude + options.forced_headers.map { |header| %(#include "#{header}"\n) }.join
      file, line = debug ? debug_place : [name, 1]
      [(["<define>", prelude, nil] unless prelude.empty?), [file, ("\n" * (line - 1)) + @code, @folder]].compact
    end

    def working_folder
      Source.absolute(".")
    rescue SystemCallError
      nil
    end

    # A debugger shows only what is in a file.
    def debug_place
      @debug_place ||= name == STRING ? Heredoc.new(text, callers).start || [Debugging.save(text), 1] : [name, 1]
    end

    def open_flags(gathered, context)
      folders = gathered.open_folders or return []
      flags = folders.select { |folder| File.directory?(folder) }.map { |folder| "-I#{Cache.plain_path(folder)}" }
      # NVIDIA's own cache would not notice a changed header.
      context.device.cpu? ? flags : [*flags, "-DOPENCL_RB_BUILD=#{Random.urandom(8).unpack1("H*")}"]
    end
  end
  private_constant :Source
end
