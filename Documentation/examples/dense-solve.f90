! SPDX-License-Identifier: MIT
! dense-solve POLICY: LAPACK solves a system whose matrix lies in the memory of the policy.
program dense_solve
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use memoryids
  implicit none

  integer, parameter :: n = 256
  real(real64), pointer, contiguous :: a(:, :)
  real(real64) :: b(n)
  type(memid_place) :: place
  character(200) :: policy, message
  integer :: pivots(n), stat, i
  external :: dgesv

  policy = 'hbm,ddr'
  if (command_argument_count() > 0) call get_command_argument(1, policy)

  call memid_allocate(a, [n, n], policy, stat=stat, errmsg=message)
  if (stat /= 0) then
    write (error_unit, '(2a)') 'dense-solve: ', trim(message)
    stop 2, quiet=.true.
  end if

  ! The solution is all ones.
  call random_number(a)
  b = sum(a, dim=2)

  ! Without stat=, a failure stops the program with the library's message.
  call memid_bind(b, policy)

  call dgesv(n, 1, a, n, pivots, b, n, stat)
  if (stat /= 0) error stop 'the matrix is singular'
  print '(a, es8.1)', 'largest error', maxval(abs(b - 1))

  call memid_where(a, place)
  do i = 1, place%nr_ids
    print '(i0, a, i0)', place%bytes(i) / 1024, ' KiB on id ', place%ids(i)
  end do
  call memid_deallocate(a)
end program
