# frozen_string_literal: true

module OpenCL
  module Blocks
    module Interpreter
      # An image. The device converts and blends each pixel, so that those come out as they would in a kernel.
      class Pixels
        READ = OpenCL.kernel("|image, at, colour| colour[0] = image[*at]", name: :read_pixel)
        SAMPLE = OpenCL.kernel("|image, sampler, at, colour| colour[0] = image.sample(sampler, *at)", name: :sample)
        WRITE = OpenCL.kernel("|image, at, colour| image[*at] = colour", name: :write_pixel)

        def initialize(name, image)
          @name = name
          @image = image
          @type = { "signed" => :int, "unsigned" => :uint }.fetch(image.channel_type[/[a-z]+/], :float)
        end

        def size = @image.size
        def width = @image.width
        def height = @image.height
        def depth = @image.depth
        def layers = @image.layers
        def inspect = @image.inspect
        def [](*coordinates) = fetched(READ, positions(coordinates, "read"))
        def sample(sampler, *coordinates) = fetched(SAMPLE, sampler, coordinates.map(&:to_f))

        def []=(*coordinates, colour)
          channels = colour.to_a.map { |channel| OpenCL.scalar(@type, Numbers.stored(@type, channel)) }
          WRITE.call(@image, positions(coordinates, "wrote"), channels, global: 1)
        end

        private

        def positions(coordinates, verb)
          coordinates.zip([*size, *layers]).each_with_index.map do |(index, side), axis|
            WorkItem.position(index, side, [@name, verb, axis, coordinates.size])
          end
        end

        def fetched(kernel, *arguments)
          @image.context.buffer(:"#{@type}4", size: 1) do |colour|
            kernel.call(@image, *arguments, colour, global: 1)
            Lanes.new(colour.to_a.first)
          end
        end
      end
    end
  end
end
