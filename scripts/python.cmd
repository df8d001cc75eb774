@rem python.org installs py, and conda and the Store install python.
@py -3 -c "" >nul 2>nul
@if errorlevel 1 (python.exe %*) else (py -3 %*)
