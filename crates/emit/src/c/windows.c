//@ start
static void cerune_os_start(void) {
    for (int handle = 0; handle < 3; handle++) _setmode(handle, _O_BINARY);
    SetConsoleCP(CP_UTF8);
    SetConsoleOutputCP(CP_UTF8);
}
//@ read
static i64 cerune_os_read(i64 handle, u64 to, i64 count) {
    return ce_outcome(_read((int)handle, CE_POINTER(to), CE_PORTION(count)));
}
//@ write
static i64 cerune_os_write(i64 handle, u64 from, i64 count) {
    i64 done = _write((int)handle, CE_POINTER(from), CE_PORTION(count));
    return done < 0 && _doserrno == ERROR_NO_DATA ? CE_BROKEN_PIPE : ce_outcome(done);
}
//@ now_ns
static i64 cerune_os_now_ns(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * 1000000000 + ticks.QuadPart % rate.QuadPart * 1000000000 / rate.QuadPart;
}
//@ open open_root replace remove make_dir kind list
enum { CE_PATH_UNITS = 32768 };
static wchar_t ce_path[CE_PATH_UNITS];

// `folder` and then `path`, in UTF-16. What is too long becomes empty, and so is never found.
static wchar_t *ce_wide(wchar_t *to, const wchar_t *folder, u64 path) {
    int start = (int)wcslen(wcscpy(to, folder)), room = CE_PATH_UNITS - 4 - start;
    if (room <= 0 || !MultiByteToWideChar(CP_UTF8, 0, CE_POINTER(path), -1, to + start, room)) to[0] = 0;
    return to;
}

CE_INLINE i64 ce_windows_outcome(BOOL has_succeeded) {
    if (has_succeeded) return 0;
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND: case ERROR_PATH_NOT_FOUND: return CE_NOT_FOUND;
    case ERROR_FILE_EXISTS: case ERROR_ALREADY_EXISTS: return CE_EXISTS;
    case ERROR_ACCESS_DENIED: case ERROR_SHARING_VIOLATION: return CE_DENIED;
    case ERROR_DIRECTORY: return CE_NOT_DIRECTORY;
    case ERROR_DIR_NOT_EMPTY: return CE_NOT_EMPTY;
    case ERROR_DISK_FULL: return CE_NO_SPACE;
    case ERROR_INVALID_NAME: case ERROR_FILENAME_EXCED_RANGE: return CE_INVALID_PATH;
    default: return CE_FAILED;
    }
}

// A link or junction counts as what it leads to only if `follows`.
CE_INLINE i64 ce_kind(const wchar_t *path, int follows) {
    DWORD attributes = GetFileAttributesW(path);
    if (attributes == INVALID_FILE_ATTRIBUTES) return ce_windows_outcome(FALSE);
    if (!follows && attributes & FILE_ATTRIBUTE_REPARSE_POINT) return CE_OTHER_KIND;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? CE_DIRECTORY : CE_FILE;
}
//@ open open_root
static wchar_t ce_root[CE_PATH_UNITS];
//@ open_root
static i64 cerune_os_open_root(u64 path) {
    i64 kind = ce_kind(ce_wide(ce_path, L"", path), 0);
    if (kind != CE_DIRECTORY) return kind < 0 ? kind : CE_NOT_REGULAR;
    wcscat(wcscpy(ce_root, ce_path), L"\\");
    return 0;
}
//@ open
static i64 cerune_os_open(u64 path, i64 mode) {
    i64 kind = ce_kind(ce_wide(ce_path, mode >= CE_READ_IN_ROOT ? ce_root : L"", path), mode == CE_READ);
    if (mode == CE_READ_IN_ROOT && kind > CE_FILE) return CE_NOT_REGULAR;
    if (kind >= 0 && (mode == CE_CREATE || mode == CE_CREATE_IN_ROOT)) return CE_EXISTS;
    if (kind == CE_DIRECTORY) return CE_IS_DIRECTORY;
    int how = mode == CE_READ || mode == CE_READ_IN_ROOT ? _O_RDONLY : _O_WRONLY | _O_CREAT | _O_EXCL;
    int handle = _wopen(ce_path, how | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE);
    if (handle < 0 || mode < CE_READ_IN_ROOT) return ce_outcome(handle);
    if (GetFileType((HANDLE)_get_osfhandle(handle)) == FILE_TYPE_DISK) return handle;
    _close(handle);
    return CE_NOT_REGULAR;
}
//@ replace
static i64 cerune_os_replace(u64 from, u64 to) {
    static wchar_t target[CE_PATH_UNITS];
    if (ce_kind(ce_wide(target, L"", to), 0) == CE_DIRECTORY) return CE_IS_DIRECTORY;
    return ce_windows_outcome(MoveFileExW(ce_wide(ce_path, L"", from), target, MOVEFILE_REPLACE_EXISTING));
}
//@ remove
static i64 cerune_os_remove(u64 path) {
    int is_directory = ce_kind(ce_wide(ce_path, L"", path), 1) == CE_DIRECTORY;
    return ce_windows_outcome(is_directory ? RemoveDirectoryW(ce_path) : DeleteFileW(ce_path));
}
//@ make_dir
static i64 cerune_os_make_dir(u64 path) { return ce_windows_outcome(CreateDirectoryW(ce_wide(ce_path, L"", path), 0)); }
//@ kind
static i64 cerune_os_kind(u64 path) { return ce_kind(ce_wide(ce_path, L"", path), 1); }
//@ list
static i64 cerune_os_list(u64 path, u64 to, i64 capacity) {
    i64 kind = ce_kind(ce_wide(ce_path, L"", path), 1), size = 0;
    if (kind != CE_DIRECTORY) return kind < 0 ? kind : CE_NOT_DIRECTORY;
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(wcscat(ce_path, L"\\*"), &entry);
    if (search == INVALID_HANDLE_VALUE) return ce_windows_outcome(GetLastError() == ERROR_FILE_NOT_FOUND);
    do {
        char name[3 * MAX_PATH];
        WideCharToMultiByte(CP_UTF8, 0, entry.cFileName, -1, name, sizeof name, 0, 0);
        size = ce_list_name(name, to, size, capacity);
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    return size;
}
//@ main
int main(void) {
    int count;
    wchar_t **texts = CommandLineToArgvW(GetCommandLineW(), &count);
    u64 *arguments = texts ? calloc((size_t)count + 1, sizeof *arguments) : 0;
    if (!arguments) return 1;
    for (int at = 0; at < count; at++) {
        int size = 3 * (int)wcslen(texts[at]) + 2;
        char *text = calloc((size_t)size, 1);
        if (!text) return 1;
        // A lone surrogate becomes a byte that is no UTF-8, for the runtime to refuse.
        if (!WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, texts[at], -1, text, size, 0, 0)) strcpy(text, "\377");
        arguments[at] = (uintptr_t)text;
    }
    // The linker has set the stack's size.
    MEMORY_BASIC_INFORMATION stack;
    VirtualQuery(&count, &stack, sizeof stack);
    ce_run((uintptr_t)stack.AllocationBase, count, arguments);
    return 0;
}
