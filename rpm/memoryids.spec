# SPDX-License-Identifier: MIT
# The same split as in debian/control, under the names that RPM's distributions would give.

# The Python package needs 3.11. On RHEL 9 and SLES 15: --define 'python python3.11'
%{!?python: %global python python3}
%global python_folder %(%{python} -c 'import sys, sysconfig; print(sysconfig.get_path("platlib", "posix_prefix", {"base": "/usr", "platbase": "/usr"}))')
%{!?_unitdir: %global _unitdir %{_prefix}/lib/systemd/system}
%global module_source %{_usrsrc}/%{name}-%{version}
%global make_flags O=build V=1 PREFIX=%{_prefix} LIBDIR=%{_libdir} UNITDIR=%{_unitdir} PYTHON=%{python} PYTHONDIR=%{python_folder}

# The static libraries are made by ld -r and objcopy, which need real code in the objects.
%global _lto_cflags %{nil}
# Our libmemkind is private, and must not stand for the system's in anyone's dependencies.
%global __provides_exclude_from ^(%{_libdir}/memoryids|%{python_folder})/

%global summary_start Ordered binding to kinds of physical memory
%global about %{expand:memoryids gives each kind of physical memory (DDR, HBM, PMEM, CXL, a device's)
an id, even where two share a NUMA node, and binds a range to an ordered list
of ids.}

Name:           memoryids
Version:        0.2.0
Release:        1%{?dist}
Summary:        %{summary_start}
License:        MIT AND GPL-2.0-only AND GPL-2.0-only WITH Linux-syscall-note
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc
BuildRequires:  libcsv-devel
BuildRequires:  make
BuildRequires:  pkgconfig(numa)
BuildRequires:  pkgconfig(python-%(%{python} -c 'import sys; print("%%d.%%d" %% sys.version_info[:2])'))
BuildRequires:  pkgconfig(smartcols)

%description
%{about}

%package dkms
Summary:        %{summary_start} - kernel module
BuildArch:      noarch
Requires:       dkms
Requires(pre):  /usr/sbin/groupadd
Requires(preun): dkms
Recommends:     %{name}-tools

%description dkms
%{about}

This package has the source of the module, which DKMS builds for each kernel
whose headers are installed. The module loads at boot, and members of the
group memoryids may use it.

%package -n libmemoryids
Summary:        %{summary_start} - libraries
Suggests:       %{name}-dkms

%description -n libmemoryids
%{about}

This package has the main library, and those of the planner and the rings.

%package -n libmemoryids-heap
Summary:        %{summary_start} - heap library
Requires:       libmemoryids%{?_isa} = %{version}-%{release}

%description -n libmemoryids-heap
%{about}

This package has heaps that follow such a list, and the hbwmalloc interface.

%package -n libmemoryids-memkind
Summary:        %{summary_start} - drop-in libmemkind

%description -n libmemoryids-memkind
%{about}

This package has a library with memkind's binary interface. It lies in a
private folder, which memid-run puts on the library path.

%package -n libmemoryids-devel
Summary:        %{summary_start} - development files
Requires:       libmemoryids%{?_isa} = %{version}-%{release}
Requires:       libmemoryids-heap%{?_isa} = %{version}-%{release}
Requires:       libmemoryids-memkind%{?_isa} = %{version}-%{release}
Requires:       pkgconfig(numa)

%description -n libmemoryids-devel
%{about}

This package has the headers for C and C++, the Fortran module, the static
libraries, the files for pkg-config and CMake, and a man page for each call.

%package tools
Summary:        %{summary_start} - tools
Requires:       libmemoryids-memkind%{?_isa} = %{version}-%{release}
Suggests:       %{name}-dkms

%description tools
%{about}

This package has memid-ls, memid-run, memid-move, memid-stat and memid-plan.

%package -n python3-memoryids
Summary:        %{summary_start} - Python package
Suggests:       %{name}-dkms

%description -n python3-memoryids
%{about}

This package places NumPy arrays and any other buffer from Python.

%prep
%setup -q

%build
%make_build %{make_flags} CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}" user

%install
%make_install %{make_flags}
# rpm finds the dependencies and the debug information only of files that are executable.
find %{buildroot} -type f -name '*.so*' -exec chmod 755 {} +

mkdir -p %{buildroot}%{module_source}
cp -r Kbuild common kmod uapi %{buildroot}%{module_source}
rm %{buildroot}%{module_source}/kmod/*.rules
sed 's/#MODULE_VERSION#/%{version}/' debian/memoryids-dkms.dkms >%{buildroot}%{module_source}/dkms.conf
install -Dm644 debian/modules-load.conf %{buildroot}%{_prefix}/lib/modules-load.d/memoryids.conf

%pre dkms
getent group memoryids >/dev/null || groupadd --system memoryids

# This runs after the package that is being replaced has removed its modules.
%posttrans dkms
dkms add -m %{name} -v %{version}
for headers in /lib/modules/*/build; do
	[ ! -e "$headers" ] || dkms install -m %{name} -v %{version} -k "$(basename "${headers%/build}")"
done
# udev may have read the rule before there was a group, and the module may be loaded already.
if [ -S /run/udev/control ]; then
	udevadm control --reload
	udevadm trigger --subsystem-match=misc --sysname-match=memoryids
fi
exit 0

%preun dkms
dkms remove -m %{name} -v %{version} --all || :

%post -n libmemoryids -p /sbin/ldconfig
%postun -n libmemoryids -p /sbin/ldconfig
%post -n libmemoryids-heap -p /sbin/ldconfig
%postun -n libmemoryids-heap -p /sbin/ldconfig

%files dkms
%license LICENSES/*
%doc Documentation/examples/*.rules
%{module_source}
%{_prefix}/lib/modules-load.d/memoryids.conf
%{_prefix}/lib/udev/rules.d/*

%files -n libmemoryids
%license LICENSES/*
%{_libdir}/libmemoryids.so.*
%{_libdir}/libmemoryids-plan.so.*
%{_libdir}/libmemoryids-rings.so.*

%files -n libmemoryids-heap
%{_libdir}/libmemoryids-heap.so.*

%files -n libmemoryids-memkind
%license LICENSES/*
%dir %{_libdir}/memoryids
%{_libdir}/memoryids/memkind

%files -n libmemoryids-devel
%doc Documentation/examples/*.c Documentation/examples/*.f90 Documentation/examples/CMakeLists.txt
%{_includedir}/*.h*
%{_includedir}/linux/*
%{_includedir}/memoryids
%{_libdir}/*.a
%{_libdir}/*.so
%{_libdir}/cmake/memoryids
%{_libdir}/pkgconfig/*
%{_datadir}/cmake/memoryids
%{_mandir}/man3/*

%files tools
%doc CHANGELOG.md README.md Documentation/*.md Documentation/*.svg Documentation/ABI Documentation/howto
%{_bindir}/*
%{_libdir}/memoryids/libmemoryids-preload.so
%{_libdir}/memoryids/memid-run
%{_unitdir}/*
%{_datadir}/bash-completion/completions/*
%{_mandir}/man1/*
%{_mandir}/man7/*

%files -n python3-memoryids
%license LICENSES/*
%doc Documentation/examples/arrays.py
%{python_folder}/memoryids*
