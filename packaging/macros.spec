# The start of every rpm's spec. The files arrive finished, so rpmbuild is to add nothing to them.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
# What RHEL 8's rpm reads.
%global _binary_payload w6.gzdio
AutoReqProv: no
