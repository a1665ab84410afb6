<abi-corpus version='2.1' soname='libmemoryids-heap.so.0'>
  <elf-function-symbols>
    <elf-symbol name='hbw_calloc' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_check_available' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_free' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_get_policy' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_malloc' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_malloc_usable_size' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_posix_memalign' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_posix_memalign_psize' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_realloc' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_set_policy' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hbw_verify_memory_region' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_aligned_alloc' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_calloc' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_free' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_get' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_last_error' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_malloc' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_of' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_realloc' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_trim' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_heap_usable_size' version='MEMORYIDS_HEAP_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='lib/heap/arena.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <var-decl name='arenas_want_thp' type-id='c894953d' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/heap/classes.c' language='LANG_C11'>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='1344' id='023ee951'>
      <subrange length='42' type-id='f0981eec' id='cb7c937f'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='32776' id='e759133c'>
      <subrange length='4097' type-id='f0981eec' id='8018c0d1'/>
    </array-type-def>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <var-decl name='class_sizes' type-id='023ee951' visibility='default'/>
    <var-decl name='class_by_quanta' type-id='e759133c' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/heap/fail.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <var-decl name='heap_error' type-id='80f4b756' visibility='default'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/heap/hbw.c' language='LANG_C11'>
    <enum-decl name='hbw_pagesize_t' naming-typedef-id='739a1df9' id='54985825'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='HBW_PAGESIZE_4KB' value='1'/>
      <enumerator name='HBW_PAGESIZE_2MB' value='2'/>
      <enumerator name='HBW_PAGESIZE_1GB_STRICT' value='3'/>
      <enumerator name='HBW_PAGESIZE_1GB' value='4'/>
      <enumerator name='HBW_PAGESIZE_MAX_VALUE' value='5'/>
    </enum-decl>
    <enum-decl name='hbw_policy_t' naming-typedef-id='4520da99' id='9b4ebbfd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='HBW_POLICY_BIND' value='1'/>
      <enumerator name='HBW_POLICY_PREFERRED' value='2'/>
      <enumerator name='HBW_POLICY_INTERLEAVE' value='3'/>
      <enumerator name='HBW_POLICY_BIND_ALL' value='4'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <typedef-decl name='hbw_pagesize_t' type-id='54985825' id='739a1df9'/>
    <typedef-decl name='hbw_policy_t' type-id='9b4ebbfd' id='4520da99'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='hbw_get_policy' mangled-name='hbw_get_policy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_get_policy@@MEMORYIDS_HEAP_0.1'>
      <return type-id='4520da99'/>
    </function-decl>
    <function-decl name='hbw_set_policy' mangled-name='hbw_set_policy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_set_policy@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='4520da99' name='mode'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='hbw_check_available' mangled-name='hbw_check_available' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_check_available@@MEMORYIDS_HEAP_0.1'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='hbw_malloc' mangled-name='hbw_malloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_malloc@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='hbw_calloc' mangled-name='hbw_calloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_calloc@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='b59d7dce' name='num'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='hbw_realloc' mangled-name='hbw_realloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_realloc@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='eaa32e2f' name='ptr'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='hbw_posix_memalign' mangled-name='hbw_posix_memalign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_posix_memalign@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='63e171df' name='memptr'/>
      <parameter type-id='b59d7dce' name='alignment'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='hbw_posix_memalign_psize' mangled-name='hbw_posix_memalign_psize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_posix_memalign_psize@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='63e171df' name='memptr'/>
      <parameter type-id='b59d7dce' name='alignment'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='739a1df9' name='pagesize'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='hbw_free' mangled-name='hbw_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_free@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='eaa32e2f' name='ptr'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hbw_malloc_usable_size' mangled-name='hbw_malloc_usable_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_malloc_usable_size@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='eaa32e2f' name='ptr'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='hbw_verify_memory_region' mangled-name='hbw_verify_memory_region' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hbw_verify_memory_region@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='eaa32e2f' name='addr'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='95e97e5e' name='flags'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/heap/heap.c' language='LANG_C11'>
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
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='4096' id='e7cc42c0'>
      <subrange length='128' type-id='f0981eec' id='1eb1687a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='416' id='5e65b47b'>
      <subrange length='13' type-id='f0981eec' id='487fded1'/>
    </array-type-def>
    <qualified-type-def type-id='61486996' const='yes' id='9542413f'/>
    <pointer-type-def type-id='9542413f' size-in-bits='64' id='0c4c740f'/>
    <pointer-type-def type-id='28d5b2da' size-in-bits='64' id='8253c7b8'/>
    <function-decl name='memid_heap_get' mangled-name='memid_heap_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_get@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='80f4b756' name='policy'/>
      <parameter type-id='f0981eeb' name='flags'/>
      <return type-id='8253c7b8'/>
    </function-decl>
    <function-decl name='memid_heap_of' mangled-name='memid_heap_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_of@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='0c4c740f' name='policy'/>
      <return type-id='8253c7b8'/>
    </function-decl>
    <function-decl name='memid_heap_malloc' mangled-name='memid_heap_malloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_malloc@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='8253c7b8' name='heap'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_heap_calloc' mangled-name='memid_heap_calloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_calloc@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='8253c7b8' name='heap'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_heap_aligned_alloc' mangled-name='memid_heap_aligned_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_aligned_alloc@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='8253c7b8' name='heap'/>
      <parameter type-id='b59d7dce' name='align'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_heap_realloc' mangled-name='memid_heap_realloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_realloc@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='8253c7b8' name='heap'/>
      <parameter type-id='eaa32e2f' name='ptr'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_heap_free' mangled-name='memid_heap_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_free@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='eaa32e2f' name='ptr'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='memid_heap_usable_size' mangled-name='memid_heap_usable_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_usable_size@@MEMORYIDS_HEAP_0.1'>
      <parameter type-id='eaa32e2f' name='ptr'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='memid_heap_trim' mangled-name='memid_heap_trim' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_trim@@MEMORYIDS_HEAP_0.1'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='memid_heap_last_error' mangled-name='memid_heap_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_heap_last_error@@MEMORYIDS_HEAP_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <class-decl name='memid_heap' is-struct='yes' visibility='default' is-declaration-only='yes' id='28d5b2da'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/heap/thread.c' language='LANG_C11'>
    <class-decl name='thread' is-struct='yes' visibility='default' is-declaration-only='yes' id='964451e9'/>
    <var-decl name='this_thread' type-id='964451e9' visibility='default'/>
  </abi-instr>
</abi-corpus>
