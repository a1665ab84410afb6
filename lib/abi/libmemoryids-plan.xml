<abi-corpus version='2.1' soname='libmemoryids-plan.so.0'>
  <elf-function-symbols>
    <elf-symbol name='memid_plan_add' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_add_barrier' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_free' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_get_extra_barriers' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_get_place' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_get_tier' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_instantiate' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_memory_free' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_new' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_pointer' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_set_capacity' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_set_place' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_set_policy' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_solve' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='memid_plan_verify' version='MEMORYIDS_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='lib/plan/machine.c' language='LANG_C11'>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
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
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='4096' id='e7cc42c0'>
      <subrange length='128' type-id='f0981eec' id='1eb1687a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='416' id='5e65b47b'>
      <subrange length='13' type-id='f0981eec' id='487fded1'/>
    </array-type-def>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <qualified-type-def type-id='5489da4f' const='yes' id='6408cdd2'/>
    <pointer-type-def type-id='6408cdd2' size-in-bits='64' id='71dc3d68'/>
    <qualified-type-def type-id='0b16a513' const='yes' id='06ab02d0'/>
    <pointer-type-def type-id='06ab02d0' size-in-bits='64' id='7935af8e'/>
    <qualified-type-def type-id='61486996' const='yes' id='9542413f'/>
    <pointer-type-def type-id='9542413f' size-in-bits='64' id='0c4c740f'/>
    <pointer-type-def type-id='5489da4f' size-in-bits='64' id='ff18b2f7'/>
    <pointer-type-def type-id='0b16a513' size-in-bits='64' id='0a6c2433'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='memid_plan_memory' is-struct='yes' visibility='default' is-declaration-only='yes' id='0b16a513'/>
    <function-decl name='memid_plan_set_policy' mangled-name='memid_plan_set_policy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_set_policy@@MEMORYIDS_0.1'>
      <parameter type-id='ff18b2f7' name='plan'/>
      <parameter type-id='0c4c740f' name='policy'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_plan_instantiate' mangled-name='memid_plan_instantiate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_instantiate@@MEMORYIDS_0.1'>
      <parameter type-id='71dc3d68' name='plan'/>
      <return type-id='0a6c2433'/>
    </function-decl>
    <function-decl name='memid_plan_pointer' mangled-name='memid_plan_pointer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_pointer@@MEMORYIDS_0.1'>
      <parameter type-id='7935af8e' name='memory'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='memid_plan_memory_free' mangled-name='memid_plan_memory_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_memory_free@@MEMORYIDS_0.1'>
      <parameter type-id='0a6c2433' name='memory'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <class-decl name='memid_plan' is-struct='yes' visibility='default' is-declaration-only='yes' id='5489da4f'/>
  </abi-instr>
  <abi-instr address-size='64' path='lib/plan/model.c' language='LANG_C11'>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='memid_plan_buffer' size-in-bits='896' is-struct='yes' visibility='default' id='1812852a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='lower' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='upper' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='align' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='accesses' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='chunk' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='ownership' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='thread' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='threads' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='id' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='reserved' type-id='2269d335' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='memid_plan_tier' size-in-bits='512' is-struct='yes' visibility='default' id='119a0014'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='capacity' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='peak' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='buffers' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='id' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='reserved' type-id='338d65fe' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__ssize_t' type-id='95e97e5f' id='41060289'/>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='ssize_t' type-id='41060289' id='79a0948f'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='352' id='2269d335'>
      <subrange length='11' type-id='f0981eec' id='847bc017'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='288' id='338d65fe'>
      <subrange length='9' type-id='f0981eec' id='12e4273c'/>
    </array-type-def>
    <qualified-type-def type-id='1812852a' const='yes' id='063e762d'/>
    <pointer-type-def type-id='063e762d' size-in-bits='64' id='db53cd05'/>
    <pointer-type-def type-id='9da381c4' size-in-bits='64' id='cb785ebf'/>
    <pointer-type-def type-id='119a0014' size-in-bits='64' id='2ab7e082'/>
    <pointer-type-def type-id='8f92235e' size-in-bits='64' id='90421557'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <function-decl name='memid_plan_new' mangled-name='memid_plan_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_new@@MEMORYIDS_0.1'>
      <parameter type-id='f0981eeb' name='flags'/>
      <return type-id='ff18b2f7'/>
    </function-decl>
    <function-decl name='memid_plan_free' mangled-name='memid_plan_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_free@@MEMORYIDS_0.1'>
      <parameter type-id='ff18b2f7' name='plan'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='memid_plan_add' mangled-name='memid_plan_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_add@@MEMORYIDS_0.1'>
      <parameter type-id='ff18b2f7' name='plan'/>
      <parameter type-id='db53cd05' name='buffer'/>
      <return type-id='79a0948f'/>
    </function-decl>
    <function-decl name='memid_plan_add_barrier' mangled-name='memid_plan_add_barrier' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_add_barrier@@MEMORYIDS_0.1'>
      <parameter type-id='ff18b2f7' name='plan'/>
      <parameter type-id='9da381c4' name='time'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_plan_set_capacity' mangled-name='memid_plan_set_capacity' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_set_capacity@@MEMORYIDS_0.1'>
      <parameter type-id='ff18b2f7' name='plan'/>
      <parameter type-id='8f92235e' name='id'/>
      <parameter type-id='9c313c2d' name='capacity'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_plan_get_tier' mangled-name='memid_plan_get_tier' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_get_tier@@MEMORYIDS_0.1'>
      <parameter type-id='71dc3d68' name='plan'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='2ab7e082' name='tier'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_plan_get_extra_barriers' mangled-name='memid_plan_get_extra_barriers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_get_extra_barriers@@MEMORYIDS_0.1'>
      <parameter type-id='71dc3d68' name='plan'/>
      <parameter type-id='cb785ebf' name='times'/>
      <parameter type-id='b59d7dce' name='max'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='memid_plan_get_place' mangled-name='memid_plan_get_place' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_get_place@@MEMORYIDS_0.1'>
      <parameter type-id='71dc3d68' name='plan'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='90421557' name='id'/>
      <parameter type-id='5d6479ae' name='offset'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='memid_plan_set_place' mangled-name='memid_plan_set_place' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_set_place@@MEMORYIDS_0.1'>
      <parameter type-id='ff18b2f7' name='plan'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='8f92235e' name='id'/>
      <parameter type-id='9c313c2d' name='offset'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lib/plan/solve.c' language='LANG_C11'>
    <class-decl name='memid_plan_options' size-in-bits='704' is-struct='yes' visibility='default' id='71b8fc8e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='effort' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='progress' type-id='fc64b9ae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='reserved' type-id='625faa99' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='memid_plan_result' size-in-bits='768' is-struct='yes' visibility='default' id='054dfc09'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='peak' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bound' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='effort' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='extra_barriers' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='480' id='625faa99'>
      <subrange length='15' type-id='f0981eec' id='8484ba73'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eec' id='56e0c0b1'/>
    </array-type-def>
    <qualified-type-def type-id='71b8fc8e' const='yes' id='327e82c3'/>
    <pointer-type-def type-id='327e82c3' size-in-bits='64' id='662814cb'/>
    <qualified-type-def type-id='054dfc09' const='yes' id='8873a76e'/>
    <pointer-type-def type-id='8873a76e' size-in-bits='64' id='1210500c'/>
    <pointer-type-def type-id='ca84c334' size-in-bits='64' id='fc64b9ae'/>
    <pointer-type-def type-id='054dfc09' size-in-bits='64' id='cbe6ac21'/>
    <function-decl name='memid_plan_solve' mangled-name='memid_plan_solve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_solve@@MEMORYIDS_0.1'>
      <parameter type-id='ff18b2f7' name='plan'/>
      <parameter type-id='662814cb' name='options'/>
      <parameter type-id='cbe6ac21' name='result'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-type size-in-bits='64' id='ca84c334'>
      <parameter type-id='1210500c'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='lib/plan/verify.c' language='LANG_C11'>
    <class-decl name='memid_plan_fault' size-in-bits='512' is-struct='yes' visibility='default' id='f6ac0944'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='buffer' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='other' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kind' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='reserved' type-id='338d65fe' visibility='default'/>
      </data-member>
    </class-decl>
    <pointer-type-def type-id='f6ac0944' size-in-bits='64' id='11520562'/>
    <function-decl name='memid_plan_verify' mangled-name='memid_plan_verify' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='memid_plan_verify@@MEMORYIDS_0.1'>
      <parameter type-id='71dc3d68' name='plan'/>
      <parameter type-id='11520562' name='fault'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
