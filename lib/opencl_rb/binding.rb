# frozen_string_literal: true

# Every public class but NDArray. None is autoloaded: a trap handler cannot load a file, an interrupt leaves a class
# half made, and Ruby 3.1 crashes when threads race for one.

%w[
  version errors extension aside factory wrapper resource platform device loader struct_type event user_event profile
  command_queue recorder recording buffer async_read host_view snapshot image sampler pipe blas literal kernel
  kernel/work_groups program source_builds context default_context shortcuts ruby_kernel
].each { |part| require_relative part }
