FROM python:3.11-slim

ENV UV_PROJECT_ENVIRONMENT=/opt/corrpower UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
ENV PATH=/opt/corrpower/bin:$PATH
WORKDIR /build
RUN pip install --no-cache-dir uv
COPY pyproject.toml uv.lock README.md ./
RUN uv sync --frozen --no-dev --no-install-project
COPY schema schema
COPY migrations migrations
COPY worker worker
COPY services services
COPY examples examples
RUN uv sync --frozen --no-dev --no-editable

# A new volume mounted on /secrets takes this owner.
RUN useradd --create-home --uid 1000 corrpower && install -d -o corrpower /secrets
USER corrpower
WORKDIR /home/corrpower
# Workers on the processor that built the image then start without compiling.
RUN python -c "from corrpower_worker.execution.warm_up import compile_kernels; compile_kernels()"

CMD ["corrpower", "--help"]
