<abi-corpus version='2.1' soname='libmemoryids.so.0'>
  <elf-function-symbols>
    <elf-symbol name='memid_arena_alloc' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_bytes_on' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_checkpoint' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_default' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_free' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_get_stats' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_new' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_rebind' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_reset' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_set_limit' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_arena_trim' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_bind' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_bind_first_touch' version='MEMORYIDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_bind_report' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_block_alloc' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_block_free' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_block_realloc' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_append' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_capacity' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_data' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_free' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_new' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_pin' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_rebind' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_reserve' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_resize' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_shrink_to_fit' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_buf_size' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_get_binding' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_has_module' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_hold_device' version='MEMORYIDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_last_error' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_list_count' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_list_find' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_list_free' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_list_get' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_list_new' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_move' version='MEMORYIDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_policy_format' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_policy_parse' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_set_threads' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_target_close' version='MEMORYIDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_target_open_cgroup' version='MEMORYIDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_target_open_pid' version='MEMORYIDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_target_usage' version='MEMORYIDS_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_version' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_where' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmbind' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='lib/alloc/arena.c' language='LANG_C11'>
    <class-decl name='memid_arena_stats' size-in-bits='1024' is-struct='yes' visibility='default' id='3503f37f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='used' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='peak' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='capacity' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='limit' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='spills' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='regions' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='af07be37' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='memid_mark' size-in-bits='256' is-struct='yes' visibility='default' id='13b23c15'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='opaque' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='640' id='af07be37'>
      <subrange length='10' type-id='f0981eeb' id='487da03a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='256' id='85c64d26'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <qualified-type-def type-id='caf8f963' const='yes' id='86bb1fa8'/>
    <pointer-type-def type-id='86bb1fa8' size-in-bits='64' id='9a9299a6'/>
    <pointer-type-def type-id='caf8f963' size-in-bits='64' id='71f1d883'/>
    <pointer-type-def type-id='3503f37f' size-in-bits='64' id='bf12b2f7'/>
    <class-decl name='memid_arena' is-struct='yes' visibility='default' is-declaration-only='yes' id='caf8f963'/>
    <function-decl name='memid_arena_new' mangled-name='memid_arena_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_new@@MEMORYIDS_0.1'>
      <parameter type-id='0c4c740f' name='policy'/>
      <parameter type-id='b59d7dce' name='size_hint'/>
      <return type-id='71f1d883'/>
    </function-decl>
    <function-decl name='memid_arena_alloc' mangled-name='memid_arena_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_alloc@@MEMORYIDS_0.1'>
      <parameter type-id='71f1d883' name='arena'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='b59d7dce' name='align'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_arena_checkpoint' mangled-name='memid_arena_checkpoint' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_checkpoint@@MEMORYIDS_0.1'>
      <parameter type-id='71f1d883' name='arena'/>
      <return type-id='13b23c15'/>
    </function-decl>
    <function-decl name='memid_arena_reset' mangled-name='memid_arena_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_reset@@MEMORYIDS_0.1'>
      <parameter type-id='71f1d883' name='arena'/>
      <parameter type-id='13b23c15' name='mark'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_arena_trim' mangled-name='memid_arena_trim' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_trim@@MEMORYIDS_0.1'>
      <parameter type-id='71f1d883' name='arena'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='memid_arena_set_limit' mangled-name='memid_arena_set_limit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_set_limit@@MEMORYIDS_0.1'>
      <parameter type-id='71f1d883' name='arena'/>
      <parameter type-id='b59d7dce' name='limit'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_arena_rebind' mangled-name='memid_arena_rebind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_rebind@@MEMORYIDS_0.1'>
      <parameter type-id='71f1d883' name='arena'/>
      <parameter type-id='0c4c740f' name='policy'/>
      <parameter type-id='f0981eec' name='flags'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_arena_get_stats' mangled-name='memid_arena_get_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_get_stats@@MEMORYIDS_0.1'>
      <parameter type-id='9a9299a6' name='arena'/>
      <parameter type-id='bf12b2f7' name='stats'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='memid_arena_bytes_on' mangled-name='memid_arena_bytes_on' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_bytes_on@@MEMORYIDS_0.1'>
      <parameter type-id='9a9299a6' name='arena'/>
      <parameter type-id='f0981eeb' name='id'/>
      <return type-id='79a0948f'/>
    </function-decl>
    <function-decl name='memid_arena_default' mangled-name='memid_arena_default' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_default@@MEMORYIDS_0.1'>
      <return type-id='71f1d883'/>
    </function-decl>
    <function-decl name='memid_arena_free' mangled-name='memid_arena_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_arena_free@@MEMORYIDS_0.1'>
      <parameter type-id='71f1d883' name='arena'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/alloc/block.c' language='LANG_C11'>
    <function-decl name='memid_block_alloc' mangled-name='memid_block_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_block_alloc@@MEMORYIDS_0.1'>
      <parameter type-id='0c4c740f' name='policy'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='b59d7dce' name='align'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_block_realloc' mangled-name='memid_block_realloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_block_realloc@@MEMORYIDS_0.1'>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='b59d7dce' name='align'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_block_free' mangled-name='memid_block_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_block_free@@MEMORYIDS_0.1'>
      <parameter type-id='eaa32e2f' name='data'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/alloc/buf.c' language='LANG_C11'>
    <qualified-type-def type-id='de6f2921' const='yes' id='ce93a2a2'/>
    <pointer-type-def type-id='ce93a2a2' size-in-bits='64' id='ba68dc18'/>
    <pointer-type-def type-id='de6f2921' size-in-bits='64' id='ab819759'/>
    <function-decl name='memid_buf_new' mangled-name='memid_buf_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_new@@MEMORYIDS_0.1'>
      <parameter type-id='0c4c740f' name='policy'/>
      <parameter type-id='b59d7dce' name='align'/>
      <return type-id='ab819759'/>
    </function-decl>
    <function-decl name='memid_buf_reserve' mangled-name='memid_buf_reserve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_reserve@@MEMORYIDS_0.1'>
      <parameter type-id='ab819759' name='buf'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_buf_resize' mangled-name='memid_buf_resize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_resize@@MEMORYIDS_0.1'>
      <parameter type-id='ab819759' name='buf'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_buf_append' mangled-name='memid_buf_append' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_append@@MEMORYIDS_0.1'>
      <parameter type-id='ab819759' name='buf'/>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_buf_shrink_to_fit' mangled-name='memid_buf_shrink_to_fit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_shrink_to_fit@@MEMORYIDS_0.1'>
      <parameter type-id='ab819759' name='buf'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_buf_pin' mangled-name='memid_buf_pin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_pin@@MEMORYIDS_0.1'>
      <parameter type-id='ab819759' name='buf'/>
      <parameter type-id='b59d7dce' name='max_capacity'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_buf_rebind' mangled-name='memid_buf_rebind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_rebind@@MEMORYIDS_0.1'>
      <parameter type-id='ab819759' name='buf'/>
      <parameter type-id='0c4c740f' name='policy'/>
      <parameter type-id='f0981eec' name='flags'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_buf_data' mangled-name='memid_buf_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_data@@MEMORYIDS_0.1'>
      <parameter type-id='ba68dc18' name='buf'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_buf_size' mangled-name='memid_buf_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_size@@MEMORYIDS_0.1'>
      <parameter type-id='ba68dc18' name='buf'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='memid_buf_capacity' mangled-name='memid_buf_capacity' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_capacity@@MEMORYIDS_0.1'>
      <parameter type-id='ba68dc18' name='buf'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='memid_buf_free' mangled-name='memid_buf_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_buf_free@@MEMORYIDS_0.1'>
      <parameter type-id='ab819759' name='buf'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <class-decl name='memid_buf' is-struct='yes' visibility='default' is-declaration-only='yes' id='de6f2921'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/base/error.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <function-decl name='memid_last_error' mangled-name='memid_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_last_error@@MEMORYIDS_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/base/threads.c' language='LANG_C11'>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <function-decl name='memid_set_threads' mangled-name='memid_set_threads' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_set_threads@@MEMORYIDS_0.1'>
      <parameter type-id='f0981eec' name='threads'/>
      <return type-id='f0981eec'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/base/version.c' language='LANG_C11'>
    <function-decl name='memid_version' mangled-name='memid_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_version@@MEMORYIDS_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/bind/hold.c' language='LANG_C11'>
    <function-decl name='memid_hold_device' mangled-name='memid_hold_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_hold_device@@MEMORYIDS_0.2'>
      <parameter type-id='95e97e5e' name='holds'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/bind/pmbind.c' language='LANG_C11'>
    <class-decl name='memid_report' size-in-bits='10752' is-struct='yes' visibility='default' id='2185f34e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='placed' type-id='8c0404f5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8192'>
        <var-decl name='left' type-id='c830a673' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='10240'>
        <var-decl name='off_list' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='10304'>
        <var-decl name='reserved' type-id='c5c8f07d' visibility='default'/>
      </data-member>
    </class-decl>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='8192' id='8c0404f5'>
      <subrange length='128' type-id='f0981eeb' id='1eb1687a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='2048' id='c830a673'>
      <subrange length='32' type-id='f0981eeb' id='ae5bde82'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='448' id='c5c8f07d'>
      <subrange length='7' type-id='f0981eeb' id='16fc326e'/>
    </array-type-def>
    <qualified-type-def type-id='f0981eeb' const='yes' id='20f5f452'/>
    <pointer-type-def type-id='20f5f452' size-in-bits='64' id='5b2fd8e8'/>
    <pointer-type-def type-id='2185f34e' size-in-bits='64' id='d64827b4'/>
    <function-decl name='pmbind' mangled-name='pmbind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmbind@@MEMORYIDS_0.1'>
      <parameter type-id='eaa32e2f' name='addr'/>
      <parameter type-id='f0981eeb' name='len'/>
      <parameter type-id='95e97e5e' name='mode'/>
      <parameter type-id='5b2fd8e8' name='physmemids'/>
      <parameter type-id='f0981eeb' name='maxids'/>
      <parameter type-id='f0981eec' name='flags'/>
      <return type-id='95e97e5f'/>
    </function-decl>
    <function-decl name='memid_bind_report' mangled-name='memid_bind_report' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_bind_report@@MEMORYIDS_0.1'>
      <parameter type-id='eaa32e2f' name='addr'/>
      <parameter type-id='b59d7dce' name='len'/>
      <parameter type-id='0c4c740f' name='policy'/>
      <parameter type-id='f0981eec' name='flags'/>
      <parameter type-id='d64827b4' name='report'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_bind' mangled-name='memid_bind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_bind@@MEMORYIDS_0.1'>
      <parameter type-id='eaa32e2f' name='addr'/>
      <parameter type-id='b59d7dce' name='len'/>
      <parameter type-id='0c4c740f' name='policy'/>
      <parameter type-id='f0981eec' name='flags'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/bind/touch.c' language='LANG_C11'>
    <function-decl name='memid_bind_first_touch' mangled-name='memid_bind_first_touch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_bind_first_touch@@MEMORYIDS_0.2'>
      <parameter type-id='eaa32e2f' name='addr'/>
      <parameter type-id='b59d7dce' name='len'/>
      <parameter type-id='80f4b756' name='text'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/ids/distances.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='b99c00c9' size-in-bits='128' id='2d6895a3'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <var-decl name='access_classes' type-id='2d6895a3' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/ids/ids.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <class-decl name='memid_info' size-in-bits='768' is-struct='yes' visibility='default' id='dc96daa0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='node' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='class_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='class_reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='free' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='read_bandwidth' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='write_bandwidth' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='read_latency' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='write_latency' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='local_cpulist' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='coherent' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <qualified-type-def type-id='dc96daa0' const='yes' id='bbf2a0c5'/>
    <pointer-type-def type-id='bbf2a0c5' size-in-bits='64' id='cdf3583d'/>
    <qualified-type-def type-id='de304e64' const='yes' id='d5011041'/>
    <pointer-type-def type-id='d5011041' size-in-bits='64' id='bbacd871'/>
    <pointer-type-def type-id='de304e64' size-in-bits='64' id='9b1a3ce2'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='memid_has_module' mangled-name='memid_has_module' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_has_module@@MEMORYIDS_0.1'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='memid_list_new' mangled-name='memid_list_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_list_new@@MEMORYIDS_0.1'>
      <return type-id='9b1a3ce2'/>
    </function-decl>
    <function-decl name='memid_list_count' mangled-name='memid_list_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_list_count@@MEMORYIDS_0.1'>
      <parameter type-id='bbacd871' name='list'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='memid_list_get' mangled-name='memid_list_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_list_get@@MEMORYIDS_0.1'>
      <parameter type-id='bbacd871' name='list'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='cdf3583d'/>
    </function-decl>
    <function-decl name='memid_list_find' mangled-name='memid_list_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_list_find@@MEMORYIDS_0.1'>
      <parameter type-id='bbacd871' name='list'/>
      <parameter type-id='f0981eeb' name='id'/>
      <return type-id='cdf3583d'/>
    </function-decl>
    <function-decl name='memid_list_free' mangled-name='memid_list_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_list_free@@MEMORYIDS_0.1'>
      <parameter type-id='9b1a3ce2' name='list'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <class-decl name='memid_list' is-struct='yes' visibility='default' is-declaration-only='yes' id='de304e64'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/ids/parse.c' language='LANG_C11'>
    <class-decl name='memid_policy' size-in-bits='4608' is-struct='yes' visibility='default' id='61486996'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='mode' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='nr_ids' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='reserved' type-id='5e65b47b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='ids' type-id='e7cc42c0' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='4096' id='e7cc42c0'>
      <subrange length='128' type-id='f0981eeb' id='1eb1687a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='416' id='5e65b47b'>
      <subrange length='13' type-id='f0981eeb' id='487fded1'/>
    </array-type-def>
    <pointer-type-def type-id='61486996' size-in-bits='64' id='4880e08c'/>
    <function-decl name='memid_policy_parse' mangled-name='memid_policy_parse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_policy_parse@@MEMORYIDS_0.1'>
      <parameter type-id='4880e08c' name='policy'/>
      <parameter type-id='80f4b756' name='text'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/ids/policy.c' language='LANG_C11'>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='61486996' const='yes' id='9542413f'/>
    <pointer-type-def type-id='9542413f' size-in-bits='64' id='0c4c740f'/>
    <function-decl name='memid_policy_format' mangled-name='memid_policy_format' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_policy_format@@MEMORYIDS_0.1'>
      <parameter type-id='0c4c740f' name='policy'/>
      <parameter type-id='26a90f95' name='text'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/move/handle.c' language='LANG_C11'>
    <typedef-decl name='__pid_t' type-id='95e97e5e' id='3629bad8'/>
    <typedef-decl name='pid_t' type-id='3629bad8' id='587f89d2'/>
    <pointer-type-def type-id='5bda0da5' size-in-bits='64' id='7a909735'/>
    <function-decl name='memid_target_open_pid' mangled-name='memid_target_open_pid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_target_open_pid@@MEMORYIDS_0.2'>
      <parameter type-id='587f89d2' name='pid'/>
      <return type-id='7a909735'/>
    </function-decl>
    <function-decl name='memid_target_open_cgroup' mangled-name='memid_target_open_cgroup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_target_open_cgroup@@MEMORYIDS_0.2'>
      <parameter type-id='80f4b756' name='path'/>
      <return type-id='7a909735'/>
    </function-decl>
    <function-decl name='memid_target_close' mangled-name='memid_target_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_target_close@@MEMORYIDS_0.2'>
      <parameter type-id='7a909735' name='target'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <class-decl name='memid_target' is-struct='yes' visibility='default' is-declaration-only='yes' id='5bda0da5'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/move/move.c' language='LANG_C11'>
    <class-decl name='memid_move_options' size-in-bits='768' is-struct='yes' visibility='default' id='0bf2460c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='limit' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='progress' type-id='9ffba3ea' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='memid_move_report' size-in-bits='28160' is-struct='yes' visibility='default' id='9f3208b8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='before' type-id='332c07b3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='12736'>
        <var-decl name='after' type-id='332c07b3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='25472'>
        <var-decl name='moved' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='25536'>
        <var-decl name='done' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='25600'>
        <var-decl name='left' type-id='c830a673' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='27648'>
        <var-decl name='over_limit' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='27712'>
        <var-decl name='reserved' type-id='c5c8f07d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='memid_usage' size-in-bits='12736' is-struct='yes' visibility='default' id='332c07b3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='processes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='denied' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='resident' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='unknown' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='2f73c7cc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='nr_ids' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='ids' type-id='e7cc42c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4544'>
        <var-decl name='bytes' type-id='8c0404f5' visibility='default'/>
      </data-member>
    </class-decl>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='224' id='2f73c7cc'>
      <subrange length='7' type-id='f0981eeb' id='16fc326e'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <pointer-type-def type-id='c0f8db30' size-in-bits='64' id='9ffba3ea'/>
    <qualified-type-def type-id='0bf2460c' const='yes' id='cc89ef69'/>
    <pointer-type-def type-id='cc89ef69' size-in-bits='64' id='4023a679'/>
    <qualified-type-def type-id='9f3208b8' const='yes' id='fb35b11f'/>
    <pointer-type-def type-id='fb35b11f' size-in-bits='64' id='aa85f66f'/>
    <pointer-type-def type-id='9f3208b8' size-in-bits='64' id='2919eede'/>
    <pointer-type-def type-id='332c07b3' size-in-bits='64' id='e78e4aa3'/>
    <function-decl name='memid_target_usage' mangled-name='memid_target_usage' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_target_usage@@MEMORYIDS_0.2'>
      <parameter type-id='7a909735' name='target'/>
      <parameter type-id='e78e4aa3' name='usage'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_move' mangled-name='memid_move' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_move@@MEMORYIDS_0.2'>
      <parameter type-id='7a909735' name='target'/>
      <parameter type-id='80f4b756' name='text'/>
      <parameter type-id='4023a679' name='options'/>
      <parameter type-id='2919eede' name='report'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='c0f8db30'>
      <parameter type-id='aa85f66f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='lib/os/target.c' language='LANG_C11'>
    <qualified-type-def type-id='e66d89d0' const='yes' id='7c048305'/>
    <class-decl name='target' is-struct='yes' visibility='default' is-declaration-only='yes' id='e66d89d0'/>
    <var-decl name='own_target' type-id='7c048305' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/query/binding.c' language='LANG_C11'>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <function-decl name='memid_get_binding' mangled-name='memid_get_binding' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_get_binding@@MEMORYIDS_0.1'>
      <parameter type-id='eaa32e2f' name='addr'/>
      <parameter type-id='4880e08c' name='policy'/>
      <parameter type-id='63e171df' name='start'/>
      <parameter type-id='78c01427' name='len'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/query/where.c' language='LANG_C11'>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='memid_extent' size-in-bits='256' is-struct='yes' visibility='default' id='806584b4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='addr' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='len' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='state' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='id' type-id='3158a266' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='node' type-id='3158a266' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='kind' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__s32' type-id='95e97e5e' id='3158a266'/>
    <typedef-decl name='__ssize_t' type-id='95e97e5f' id='41060289'/>
    <typedef-decl name='__u32' type-id='f0981eec' id='3f1a6b60'/>
    <typedef-decl name='__u64' type-id='f0981eed' id='d3130597'/>
    <typedef-decl name='ssize_t' type-id='41060289' id='79a0948f'/>
    <type-decl name='unsigned long long int' size-in-bits='64' id='f0981eed'/>
    <pointer-type-def type-id='806584b4' size-in-bits='64' id='0733ac12'/>
    <function-decl name='memid_where' mangled-name='memid_where' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_where@@MEMORYIDS_0.1'>
      <parameter type-id='eaa32e2f' name='addr'/>
      <parameter type-id='b59d7dce' name='len'/>
      <parameter type-id='0733ac12' name='extents'/>
      <parameter type-id='b59d7dce' name='max'/>
      <return type-id='79a0948f'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
