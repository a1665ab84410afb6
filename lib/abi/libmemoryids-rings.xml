<abi-corpus version='2.1' soname='libmemoryids-rings.so.0'>
  <elf-function-symbols>
    <elf-symbol name='memid_rings_find' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_rings_free' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_rings_new' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_rings_new_each' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_rings_stats' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_scope_alloc' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_scope_begin' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_scope_end' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_scope_timed_alloc' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_scope_try_alloc' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_task_complete' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_task_submit' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='lib/rings/rings.c' language='LANG_C11'>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <array-type-def dimensions='1' type-id='b59d7dce' size-in-bits='384' id='75548071'>
      <subrange length='6' type-id='f0981eeb' id='52fa524b'/>
    </array-type-def>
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
    <class-decl name='memid_ring_config' size-in-bits='512' is-struct='yes' visibility='default' id='e6ec7a39'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='policy' type-id='0c4c740f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='75548071' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='memid_ring_stats' size-in-bits='1024' is-struct='yes' visibility='default' id='36d984f6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='used' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='peak' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='committed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='needed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='stalls' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='af07be37' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='4096' id='e7cc42c0'>
      <subrange length='128' type-id='f0981eeb' id='1eb1687a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='416' id='5e65b47b'>
      <subrange length='13' type-id='f0981eeb' id='487fded1'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='640' id='af07be37'>
      <subrange length='10' type-id='f0981eeb' id='487da03a'/>
    </array-type-def>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='61486996' const='yes' id='9542413f'/>
    <pointer-type-def type-id='9542413f' size-in-bits='64' id='0c4c740f'/>
    <qualified-type-def type-id='e6ec7a39' const='yes' id='cb54cdaa'/>
    <pointer-type-def type-id='cb54cdaa' size-in-bits='64' id='967f8080'/>
    <pointer-type-def type-id='36d984f6' size-in-bits='64' id='0e2f92fc'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='memid_rings_new_each' mangled-name='memid_rings_new_each' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_rings_new_each@@MEMORYIDS_0.1'>
      <parameter type-id='967f8080' name='configs'/>
      <parameter type-id='b59d7dce' name='count'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='memid_rings_new' mangled-name='memid_rings_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_rings_new@@MEMORYIDS_0.1'>
      <parameter type-id='0c4c740f' name='policy'/>
      <parameter type-id='b59d7dce' name='ring_bytes'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='memid_rings_free' mangled-name='memid_rings_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_rings_free@@MEMORYIDS_0.1'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='memid_rings_stats' mangled-name='memid_rings_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_rings_stats@@MEMORYIDS_0.1'>
      <parameter type-id='b59d7dce' name='ring'/>
      <parameter type-id='0e2f92fc' name='stats'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_rings_find' mangled-name='memid_rings_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_rings_find@@MEMORYIDS_0.1'>
      <parameter type-id='eaa32e2f' name='addr'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/rings/scope.c' language='LANG_C11'>
    <function-decl name='memid_scope_begin' mangled-name='memid_scope_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_scope_begin@@MEMORYIDS_0.1'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_scope_end' mangled-name='memid_scope_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_scope_end@@MEMORYIDS_0.1'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_scope_alloc' mangled-name='memid_scope_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_scope_alloc@@MEMORYIDS_0.1'>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='b59d7dce' name='align'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_scope_try_alloc' mangled-name='memid_scope_try_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_scope_try_alloc@@MEMORYIDS_0.1'>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='b59d7dce' name='align'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_scope_timed_alloc' mangled-name='memid_scope_timed_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_scope_timed_alloc@@MEMORYIDS_0.1'>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='b59d7dce' name='align'/>
      <parameter type-id='9c313c2d' name='timeout_ns'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/rings/submit.c' language='LANG_C11'>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <array-type-def dimensions='1' type-id='4bec5d7a' size-in-bits='640' id='6512b335'>
      <subrange length='5' type-id='f0981eeb' id='53010e10'/>
    </array-type-def>
    <class-decl name='memid_access' size-in-bits='896' is-struct='yes' visibility='default' id='7b75a856'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='addr' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='len' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='mode' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='flags' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='dims' type-id='6512b335' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='reserved' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='memid_dim' size-in-bits='128' is-struct='yes' visibility='default' id='4bec5d7a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='stride' type-id='fc84bffe' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='ptrdiff_t' type-id='95e97e5f' id='fc84bffe'/>
    <qualified-type-def type-id='7b75a856' const='yes' id='5f19c8ab'/>
    <pointer-type-def type-id='5f19c8ab' size-in-bits='64' id='3696a313'/>
    <pointer-type-def type-id='7b5ced03' size-in-bits='64' id='f1eb0faf'/>
    <function-decl name='memid_task_submit' mangled-name='memid_task_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_task_submit@@MEMORYIDS_0.1'>
      <parameter type-id='3696a313' name='accesses'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='f1eb0faf' name='waits_for'/>
      <parameter type-id='eaa32e2f' name='context'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='memid_task_complete' mangled-name='memid_task_complete' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_task_complete@@MEMORYIDS_0.1'>
      <parameter type-id='9da381c4' name='task'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='7b5ced03'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
