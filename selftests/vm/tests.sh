# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Builds and runs a suite. SUITE is "quick" or "all".

. selftests/vm/openmp.sh
. selftests/vm/suites.sh

TALLY=$LOGS/tally
GUEST_TESTS=$GUEST/kselftest/memoryids

# Prints the shell text that runs programs $3... through the kselftest runner in folder $1,
# each after the command $2.
runner_text() {
	local folder=$1 before=$2 program name

	shift 2
	if [ "$SUITE" = quick ]; then
		for program in "${@##*/}"; do
			name=${program^^}
			[ -z "${QUICK_ARGS[$program]-}" ] ||
				echo "export KSELFTEST_${name/./_}_ARGS='${QUICK_ARGS[$program]//[$'\n\t']/ }'"
		done
	fi
	# Such as KSELFTEST_ORDER_TEST_ARGS='-v raw', which the runner passes on.
	export -p | sed -n 's/^declare -x \(KSELFTEST_\|STRESS_\)/export \1/p'
	echo "BASE_DIR='$folder'; . \"\$BASE_DIR/kselftest/runner.sh\""
	for program; do
		echo "$before || exit; run_many '$program'"
	done
}

# Prints those of the programs $2... that TESTS selects and that the matrix has on machine $1.
programs_for() {
	local program

	for program in "${@:2}"; do
		# shellcheck disable=SC2053
		[[ ${program##*/} = ${PROGRAMS[$1]-ids_test} ]] || continue
		[[ -n ${TESTS-} && " $TESTS " != *" ${program##*/} "* ]] || echo "$program"
	done
}

guest_programs() {
	compgen -G "$GUEST_TESTS/*_test?(.sh)" | sed 's|.*/||' | sort
}

# By their sources, because the build folder may have others that are out of date.
host_programs() {
	compgen -G 'selftests/host/*_test.@(c|cpp|sh)' | sort | while read -r source; do
		if [[ $source = *.sh ]]; then echo "$PWD/$source"; else echo "$BUILD/${source%.*}"; fi
	done
}

build_selftests() {
	local folder=$1 output=$BUILD/$1

	mkdir -p "$output"
	parallel_make -C "$folder" OUTPUT="$output" ${GUEST_ROOT:+"CC=$CC" CROSS=1} \
		KSFT_DIR="$KERNEL_SOURCE/tools/testing/selftests" >/dev/null
}

test_one_on_host() {
	local log=$LOGS/host-${1##*/} verdict

	: >"$log.tally"
	# All at once, so that the lines of two programs do not mingle.
	verdict=$(kselftest_override_timeout=120 \
		sh -c "$(runner_text "$KERNEL_SOURCE/tools/testing/selftests" true "$1")" </dev/null |
		tee "$log.tap" | selftests/vm/judge "$log.tally" '' '' "$1") || true
	echo "$verdict"
}

# They share nothing, so each CPU runs one.
test_on_host() (
	local program running=0

	step "Testing on the host"
	for program; do
		[ $((running++)) -lt "$(nproc)" ] || wait -n
		test_one_on_host "$program" &
	done
	wait
	for program; do
		cat "$LOGS/host-${program##*/}.tally"
	done >>"$TALLY"
)

# For test_in_one_boot, whose variables it reads.
boot_for_tests() {
	boot "$machine" "$SECONDS_PER_BOOT" "cd /kselftest/memoryids
		kselftest_override_timeout=$SECONDS_PER_BOOT
		$job" "$log.console"
}

# Boots machine $1 for programs $3..., if there are any. The names of the logs end in $2.
test_in_one_boot() {
	local machine=$1 log=$LOGS/$KERNEL_RELEASE-$1$2 job

	shift 2
	[ $# != 0 ] || return 0
	step "Testing Linux $KERNEL_RELEASE on $machine"
	job=$(runner_text /kselftest /etc/reset "$@")
	boot_and_judge "$log" "$(allowed_skips "$machine" | paste -sd\|)" boot_for_tests "$@"
	cat "$log.tally" >>"$TALLY"
}

# Whether this run has program $3 on machine $2 with kernel $1, given that the matrix does.
is_wanted() {
	local kernel=$1 machine=$2 program=$3 kernels others

	kernels=$(kernel_names)
	# Real programs are slow to emulate, and run on the last kernel that can mount them.
	if [[ $program = @(hardware|programs|numpy*|openmp*)_test.sh ]]; then
		others=" ${kernels/ debug/}"
		[[ $others = *" $kernel" ]] && has_option 9P_FS || return
	fi
	[ "$SUITE" = quick ] || return 0
	# shellcheck disable=SC2053
	[[ $kernel = "${kernels##* }" && $program = ${QUICK_ON_LAST[$machine]-} ]] ||
		[[ $kernel = "${kernels%% *}" && $program = ${QUICK_ON_FIRST[$machine]-} ]]
}

test_on_machine() {
	local kernel=$1 machine=$2 programs program path together=() ordering=() filling=() watching=()

	mapfile -t programs < <(guest_programs)
	for program in $(programs_for "$machine" "${programs[@]}"); do
		is_wanted "$kernel" "$machine" "$program" || continue
		[[ $program != numpy* ]] || add_python
		[[ $program != openmp* ]] || build_openmp
		if [ "$SUITE" = quick ]; then
			together+=("$program")
		# These measure room, and KASAN holds on to the slab that earlier tests have freed.
		elif [[ $program = order_test && -z ${KSELFTEST_ORDER_TEST_ARGS-} ]] && has_option KASAN; then
			for path in no_module library raw; do
				KSELFTEST_ORDER_TEST_ARGS="-v $path" \
					test_in_one_boot "$machine" "-$program-$path" "$program"
			done
		elif [[ $program = @(order|shared)_test ]] && has_option KASAN; then
			test_in_one_boot "$machine" "-$program" "$program"
		elif [[ $program = @(exchange|order)_test ]]; then
			ordering+=("$program")
		elif [[ $program = @(full_test|move_test|run_test.sh) ]]; then
			filling+=("$program")
		elif [ "$program" = numpy_test.sh ]; then
			test_in_one_boot "$machine" -numpy "$program"
		elif [[ $program = hot_*test ]]; then
			watching+=("$program")
		else
			together+=("$program")
		fi
	done
	test_in_one_boot "$machine" '' "${together[@]}"
	# These fill whole nodes or wait for samples, and would take one boot close to its time limit.
	test_in_one_boot "$machine" -order "${ordering[@]}"
	test_in_one_boot "$machine" -full "${filling[@]}"
	test_in_one_boot "$machine" -hot "${watching[@]}"
}

# It boots a guest of its own through `make shell`, which rebuilds the guest's files. So it comes last.
test_tutorial() {
	step "Following the tutorial"
	timeout "$SECONDS_PER_BOOT" env -u MACHINES -u MORE_CMDLINE selftests/vm/tutorial.py 2>"$LOGS/tutorial.log" |
		tee "$LOGS/tutorial.tap" | selftests/vm/judge "$TALLY" '' '' tutorial || true
}

# Only the whole matrix has hardware_test.sh.
add_host_tools() {
	add_udevadm
	[ "$SUITE" = all ] || return 0
	need_packages numactl
	parallel_make hardware-programs >/dev/null
	add_programs hardware "$BUILD"/hardware/* selftests/hardware/check.sh "$(command -v numactl)"
}

add_tests() {
	step "Building the tests"
	build_selftests selftests
	add_programs kselftest/memoryids "$BUILD"/selftests/@(*_test|readme_example|caller32|*_subject|mpi_rank|*.so) \
		selftests/{*_test.sh,tap.sh,room.sh,openmp.sh,settings} Documentation/examples/*.rules
	[ -n "$GUEST_ROOT" ] || add_host_tools
	install selftests/vm/reset "$GUEST/etc"
	cp -r "$KERNEL_SOURCE/tools/testing/selftests/kselftest" "$GUEST/kselftest"
}

summarise() {
	local kernels programs

	step "The logs are in $LOGS"
	if [[ $SUITE = quick || -n ${MACHINES-}${TESTS-} ]]; then
		selftests/vm/summary "$TALLY"
		return
	fi
	read -ra kernels < <(kernel_names)
	mapfile -t programs < <(guest_programs && host_programs)
	excuses "${kernels[@]}" >"$LOGS/excuses"
	selftests/vm/summary "$TALLY" "$LOGS/excuses" "${programs[@]}"
}

run_tests() {
	local kernel machine on_host=() builder machines=${MACHINES:-host $(ls selftests/vm/machines)}

	prepare jq g++ groff-base libxml2-utils "${PROGRAM_PACKAGES[@]}"
	use_kernel_source
	add_tests

	: >"$TALLY"
	if [[ " $machines " = *" host"[[:space:]]* ]]; then
		mapfile -t on_host < <(host_programs)
		mapfile -t on_host < <(programs_for host "${on_host[@]}")
	fi
	[[ $SUITE = quick || ${on_host[*]} != *python_test* ]] || need_python_tools
	if [ ${#on_host[@]} != 0 ]; then
		# In time that the guests leave idle: one whose CPU has to wait is many times slower.
		(chrt --idle --pid 0 $BASHPID || true; build_selftests selftests/host) &
		builder=$!
	fi
	machines=${machines/host/}
	for kernel in ${machines:+$(kernel_names)}; do
		prepare_kernel "$kernel"
		for machine in $machines; do
			test_on_machine "$kernel" "$machine"
		done
	done
	[[ ${TESTS-} != *tutorial* && -n ${MACHINES-}${TESTS-}${KERNELS-}${KDIR-} ]] || test_tutorial
	if [ ${#on_host[@]} != 0 ]; then
		wait "$builder"
		test_on_host "${on_host[@]}"
	fi
	summarise
}
